"""JSON in and out, and the one shape that errors have."""

import json
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError, to_json
from starlette.responses import Response

from mossfw.errors import InputError

Body = TypeVar("Body", bound=BaseModel)
JSON = "application/json"

BODIES: list[type[BaseModel]] = []
"""The request bodies that the OpenAPI description refers to."""


class Refused(Exception):
    """An answer other than the 422 of InputError and the 503 of UnavailableError."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers

    def response(self) -> Response:
        """OpenAI's clients read this shape, and the others prescribe none."""
        error = {"message": str(self), "type": HTTPStatus(self.status).name.lower()}
        return Response(encode({"error": error}), self.status, self.headers, JSON)


def encode(value: Any) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        # Half a surrogate pair, from a table or an action, must not cost the turn.
        return json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")


def answer(value: Any, status: int = 200) -> Response:
    return Response(encode(value), status, media_type=JSON)


def parse(model: type[Body], body: bytes) -> Body:
    """Whatever the Content-Type, so that `curl -d` works. The Origin check keeps pages out."""
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None


def explain(errors: Iterable[Any]) -> str:
    first = next(iter(errors))
    place = ".".join(map(str, first["loc"])) or "body"
    return f"The request's {place!r} is not valid: {first['msg']}. See /openapi.json."


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI description of a route whose body goes through `parse`."""
    BODIES.append(model)
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {JSON: {"schema": schema}}}}
