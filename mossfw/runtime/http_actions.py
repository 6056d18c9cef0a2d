"""An action that is an HTTP call. Users' text goes into the body, and nowhere else."""

import json
import logging
import re
from functools import cached_property
from time import monotonic
from typing import TYPE_CHECKING, Any

from mossfw.dialog.calls import TIMED_OUT, UNCONFIRMED
from mossfw.errors import DataError
from mossfw.schema.domain import ActionSpec
from mossfw.sheets.sources import from_environment

if TYPE_CHECKING:
    import httpx

_MOST_BYTES, _LONGEST_REASON = 64 << 10, 300
_REFUSALS = (400, 402, 403, 404, 409, 410, 422)
"""Statuses whose JSON may give a reason that is meant for the user."""
_NOT_BEGUN = (501, 503)
"""The server errors that say that nothing was done."""
_SEE_OTHER = (302, 303)
"""Redirects that may follow a deed as well as stand in for it."""
_PLAIN_YES = re.compile(rb"\s*(?:ok|success|done|accepted|created)?[\s.!]*", re.IGNORECASE)
_NO = re.compile(
    r"(?:error|fail|reject|den[iy]|declin|refus|invalid|forbid|unauthori|unsuccess|not[ _-]).*"
    r"|ko|nok|false|[45]\d\d",
    re.IGNORECASE,
)
_ENVELOPES = ("data", "result", "response")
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
        succeeds, name = 200 <= status < 300, self._spec.name
        try:
            result = json.loads(body if len(body) <= _MOST_BYTES else b"")
        except (ValueError, RecursionError):
            result = None
            if succeeds and not _PLAIN_YES.fullmatch(body.strip()[:20]):  # Such as a login page.
                log.error("The action %r was answered with no JSON, or over 64 KiB of it.", name)
                raise ValueError(UNCONFIRMED) from None
        refusal = _refusal(result, self._spec.confirm)
        if succeeds and refusal is None:
            return result
        if succeeds or status in _REFUSALS:
            raise ValueError(_reason(refusal or result) or _REFUSED)
        log.error("The action %r was answered with status %d.", name, status)
        if status in _SEE_OTHER or (status >= 500 and status not in _NOT_BEGUN):
            raise ValueError(TIMED_OUT if status == 504 else UNCONFIRMED)
        raise ValueError(_FAILED)


def _refusal(answer: Any, changes: bool, depth: int = 0) -> dict[str, Any] | None:
    """The part of an answer that says that the call failed, if any does.

    Unless the action `changes` something, a status such as "rejected" may be what was asked for.
    """
    if not isinstance(answer, dict):
        says_no = changes and isinstance(answer, bool | str) and _NO.fullmatch(str(answer))
        return {} if says_no else None
    fields = _fields(answer)
    errors = (fields.get(name) for name in ("error", "errors", "usererrors", "errormessage"))
    flags = (str(fields.get(name)).lower() for name in ("ok", "success", "succeeded"))
    statuses = [str(fields.get(name)) for name in ("status", "statuscode", "outcome")]
    if any(errors) or not {"false", "0"}.isdisjoint(flags) or "error" in map(str.lower, statuses):
        return answer
    if changes and any(map(_NO.fullmatch, statuses)):
        return answer
    # GraphQL has a mutation's errors under `data` and the mutation's name.
    inner = [fields.get(name) for name in _ENVELOPES]
    inner += [part for part in answer.values() if depth == 1 == len(answer) and type(part) is dict]
    for part in inner if depth < 2 else ():
        if (found := _refusal(part, changes, depth + 1)) is not None:
            return answer | found
    return None


def _fields(answer: dict[str, Any]) -> dict[str, Any]:
    """An object with one spelling for `userErrors`, `user_errors` and `UserErrors`."""
    return {name.lower().replace("_", ""): part for name, part in answer.items()}


def _reason(answer: Any, depth: int = 0) -> str:
    if isinstance(answer, list) and answer and depth:
        answer = answer[0]
    if not isinstance(answer, dict) or depth > 3:
        is_text = depth and isinstance(answer, str)
        return " ".join(answer.split())[:_LONGEST_REASON] if is_text else ""
    names = ("error", "errors", "usererrors", "errormessage", "message", "detail", "reason")
    return next(filter(None, (_reason(_fields(answer).get(n), depth + 1) for n in names)), "")
