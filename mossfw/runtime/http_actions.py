"""An action that is an HTTP call. Users' text goes into the body, and nowhere else."""

import json
import logging
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any

from mossfw.dialog.actions import TIMED_OUT
from mossfw.errors import DataError
from mossfw.schema.domain import ActionSpec
from mossfw.sheets.sources import from_environment

if TYPE_CHECKING:
    import httpx

_MOST_BYTES, _LONGEST_REASON = 64 << 10, 300
_REFUSALS = (400, 402, 403, 404, 409, 410, 422)
"""Statuses whose JSON may give a reason that is meant for the user."""
_FAILED, _REFUSED = "the service is not available", "the request was refused"

log = logging.getLogger("mossfw")


class HttpAction:
    def __init__(self, spec: ActionSpec) -> None:
        self._spec, needer = spec, f"The action {spec.name!r}"
        self._url = from_environment(spec.url, needer)
        self._headers = {n: from_environment(v, needer).strip() for n, v in spec.headers.items()}
        if not self._url.lower().startswith(("http://", "https://")):
            raise DataError(f"{needer} needs a url that starts with https:// or http://.")
        for name, value in self._headers.items():
            if not (value.isascii() and value.isprintable()):
                raise DataError(f"{needer} has a line break or a non-ASCII sign in header {name}.")

    @cached_property
    def _client(self) -> "httpx.Client":
        from http.cookiejar import CookieJar, DefaultCookiePolicy

        import httpx

        # One client serves all users, so a cookie from one's call must not go with another's.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
        return httpx.Client(
            headers={"Accept": "application/json", "Accept-Encoding": "identity"},
            cookies=no_cookies,
            timeout=self._spec.timeout,
            follow_redirects=False,
            # A kept connection that the server has closed would leave the outcome in doubt.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def post(self, arguments: dict[str, Any], idempotency_key: str) -> Any:
        """The JSON answer. Raises a ValueError with a reason for the user, as any action does."""
        import httpx

        headers = httpx.Headers(self._headers)
        headers.update({"Content-Type": "application/json", "Idempotency-Key": idempotency_key})
        content, body = json.dumps(arguments, default=str), b""
        deadline = monotonic() + self._spec.timeout
        try:
            with self._client.stream("POST", self._url, content=content, headers=headers) as answer:
                for chunk in answer.iter_bytes():
                    if monotonic() > deadline:
                        raise ValueError(TIMED_OUT)
                    if len(body := body + chunk) > _MOST_BYTES:
                        break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # The error's message may hold the URL, and that a secret.
            log.error("The action %r failed: %s", self._spec.name, type(error).__name__)
            unsent = httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError | httpx.InvalidURL
            raise ValueError(_FAILED if isinstance(error, unsent) else TIMED_OUT) from None
        return self._result(answer.status_code, body)

    def _result(self, status: int, body: bytes) -> Any:
        try:
            result = json.loads(body) if len(body) <= _MOST_BYTES else None
        except (ValueError, RecursionError):
            result = None
        told = result if isinstance(result, dict) else {}
        denied = told.get("error") or told.get("ok") is False or told.get("success") is False
        if 200 <= status < 300 and not denied:
            return result
        if 200 <= status < 300 or status in _REFUSALS:
            raise ValueError(_reason(told) or _REFUSED)
        log.error("The action %r was answered with status %d.", self._spec.name, status)
        # A gateway that gave up does not know what became of the call.
        raise ValueError(TIMED_OUT if status == 504 else _FAILED)


def _reason(answer: dict[str, Any]) -> str:
    for name in ("error", "message", "detail", "reason"):
        part = answer.get(name)
        if reason := _reason(part) if isinstance(part, dict) else isinstance(part, str) and part:
            return " ".join(reason.split())[:_LONGEST_REASON]
    return ""
