"""Who is speaking, for a bot whose records have an owner. Only a key or a signature can say."""

from typing import Any

from fastapi import Request

from mossfw.errors import InputError
from mossfw.serving.wire import Refused

TOKEN_HEADER = "Mossfw-User-Token"
_LONGEST = 200
_LEEWAY_SECONDS = 30
"""For the clock of the site that signs."""


def holds_key(request: Request) -> bool:
    """On loopback a server may have no key. Its callers are then trusted, but for this."""
    return bool(request.state.trusted and request.app.state.conversations.settings.key)


def user_of(request: Request, asserted: str | None) -> str | None:
    """The token's user, or the one that a key holder `asserted` in the body. None for a guest."""
    served = request.app.state.conversations
    if not any(spec.owner for spec in served.bot.domain.records):
        return None
    if asserted and not holds_key(request):
        raise Refused(403, f"Only a caller with the key may give 'user'. Or send {TOKEN_HEADER}.")
    token = request.headers.get(TOKEN_HEADER)
    user = _subject(token, served.settings.token_secret) if token else asserted or None
    if asserted and user != asserted:
        raise InputError(f"'user' and {TOKEN_HEADER} name different users. Send one of them.")
    if user is not None and not (user.strip() and len(user) <= _LONGEST):
        raise InputError(f"A user needs 1 to {_LONGEST} characters.")
    return user


def _subject(token: str, secret: str | None) -> str:
    import jwt

    if not secret:
        raise Refused(403, f"{TOKEN_HEADER} needs a server that has MOSSFW_TOKEN_SECRET.")
    required: Any = {"require": ["sub", "exp"]}
    try:
        return jwt.decode(token, secret, ["HS256"], required, leeway=_LEEWAY_SECONDS)["sub"]
    except jwt.InvalidTokenError as error:
        raise Refused(401, f"The user's token is not valid: {error}.") from None


def check_speaker(held_by: str | None, user: str | None) -> None:
    """A guest's conversation goes to whoever signs in during it, and is theirs from then on."""
    if held_by not in (None, user):
        raise Refused(403, "The conversation belongs to another user. Begin a new one.")
