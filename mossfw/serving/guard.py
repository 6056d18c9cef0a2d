"""Decides from a request's head whether to let it in: Host, Origin, the key and the rate."""

import hmac
import ipaddress
import math
import re
from base64 import b64decode
from functools import lru_cache
from hashlib import sha256
from time import monotonic

from starlette.types import Scope

from mossfw.serving.settings import Settings, is_loopback
from mossfw.serving.wire import Refused

Headers = dict[bytes, bytes]

_PUBLIC = re.compile(
    r"POST /((v1|widget)/conversations/[^/]+/messages|v1/chat/completions|webhooks/rest/webhook)"
    r"|GET /(webhooks/rest/?|v1/models)"
)
_HOST = re.compile(r"\[(.+)\](?::\d+)?|([^:]+)(?::\d+)?")


def is_inspector(path: str) -> bool:
    return path == "/" or path.startswith("/inspector/")


@lru_cache(256)
def _host_name(header: str) -> str:
    match = _HOST.fullmatch(header.lower())
    return (match[1] or match[2]) if match else ""


_is_local = lru_cache(256)(is_loopback)


class RateLimit:
    """Counts each address's requests, and forgets them all every minute."""

    def __init__(self, limit: int) -> None:
        self._limit, self._ends = limit, 0.0
        self._counts: dict[str, int] = {}

    def count(self, address: str) -> None:
        if (now := monotonic()) >= self._ends:
            self._counts, self._ends = {}, now + 60
        client = _subscriber(address) if ":" in address else address
        self._counts[client] = count = self._counts.get(client, 0) + 1
        if count > self._limit:
            wait = math.ceil(self._ends - now)
            message = f"The limit is {self._limit} requests a minute. Try again in {wait} s."
            raise Refused(429, message, {"Retry-After": str(wait)})


def _subscriber(address: str) -> str:
    """One IPv6 customer holds a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())


class Guard:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._digest = sha256(settings.key.strip().encode()).digest() if settings.key else None
        self._on_loopback = is_loopback(settings.host)
        self._hosts = {_host_name(host) for host in settings.hosts}
        self._rate = RateLimit(limit) if (limit := settings.requests_a_minute) else None

    def admit(self, scope: Scope, headers: Headers) -> bool:
        """Raises Refused, or says whether the caller may use every route."""
        path, public = scope["path"], self._settings.public_chat
        host = headers.get(b"host", b"").decode("latin-1")
        # A load balancer asks for /healthz by the machine's address.
        if self._on_loopback or (self._hosts and path != "/healthz"):
            self._check_host(host)
        origin = headers.get(b"origin", b"").decode("latin-1")
        is_foreign = bool(origin) and origin.partition("://")[2] != host
        if is_foreign:
            self._check_origin(origin, path)
        trusted = self._has_key(headers, is_foreign) if self._digest else not public
        # Every page of a site loads the widget, which must not use up a visitor's messages.
        if path == "/healthz" or (public and path == "/widget.js"):
            return trusted
        if self._rate and not (public and trusted):
            self._rate.count((scope.get("client") or ("",))[0])
        if not trusted and not (public and _PUBLIC.fullmatch(f"{scope['method']} {path}")):
            raise self._closed(path)
        return trusted

    def _check_host(self, header: str) -> None:
        """A page can point its own name at this machine, and would then be of the same origin."""
        name = _host_name(header)
        if not _is_local(name) and name not in self._hosts:
            raise Refused(403, f"The host {name!r} is not served. Allow it with --allow-host.")

    def _check_origin(self, origin: str, path: str) -> None:
        allowed = self._settings.origins
        if is_inspector(path):
            raise Refused(403, "The inspector answers only its own page.")
        if origin not in allowed and "*" not in allowed:
            raise Refused(403, f"Pages of {origin!r} are refused. Allow them with --allow-origin.")

    def _has_key(self, headers: Headers, is_foreign: bool) -> bool:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        # A browser adds a remembered password to other pages' requests too.
        if scheme.lower() == b"basic" and not is_foreign:
            try:
                given = b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != b"bearer":
            return False
        # Digests have one length, so the time taken does not give away the key's.
        return hmac.compare_digest(sha256(given.strip()).digest(), self._digest or b"")

    def _closed(self, path: str) -> Refused:
        if not self._digest:
            return Refused(403, "--public-chat closes this route. Give the server a key to use it.")
        # Basic makes a browser ask for the key, which a widget's visitors should never see.
        challenge = 'Basic realm="mossfw", charset="UTF-8"' if is_inspector(path) else "Bearer"
        message = "Send the key as 'Authorization: Bearer KEY', or as the password in a browser."
        return Refused(401, message, {"WWW-Authenticate": challenge})
