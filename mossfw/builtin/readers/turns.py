"""What the readers share: recognising a JSON format, and pairing messages into turns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from mossfw import JSON_SUFFIXES, DataError, Dialog, DialogTurn, squash

_SECRET = {"private", "internal", "note", "privatenote", "internalnote", "whisper", "hidden"}
_OPEN = {"public", "visible", "visibletocustomer", "customervisible"}
_KINDS = {"visibility", "type", "messagetype", "kind", "parttype", "commenttype", "eventtype"}
_USER_INTENTS = {
    "negate": "deny",
    "negate_intent": "deny",
    "affirm_intent": "affirm",
    "request_alts": "alternative",
    "thank": "thanks",
    "thank_you": "thanks",
    "goodbye": "bye",
}


def json_with_key(path: Path, name: str) -> bool:
    """Whether a JSON file's start has a key. It is not parsed, so faults are told by line later."""
    if path.suffix.lower() not in JSON_SUFFIXES:
        return False
    try:
        with path.open("rb") as stream:
            # Without its zero bytes, an ASCII key reads the same in UTF-16.
            return f'"{name}"'.encode() in stream.read(65536).replace(b"\0", b"")
    except OSError:
        return False


@contextmanager
def expecting(path: Path, form: str) -> Iterator[None]:
    """Report a published corpus of the wrong shape. Programs write those, so one check does."""
    try:
        yield
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{path} is not in {form}: {fault}.") from error


def user_intent(name: str) -> str:
    """A published corpus's intent under the name that the rules know it by."""
    return _USER_INTENTS.get(name.lower(), name.lower())


def is_private(field: str, value: object) -> bool:
    """Whether a message's field marks it as a note between agents, which no customer saw."""
    name = squash(field).removeprefix("is")
    if name in _KINDS:
        return squash(str(value)) in _SECRET
    if name in _SECRET:
        return str(value).lower() in ("true", "t", "yes", "y", "1", "x", "✓", *_SECRET)
    return name in _OPEN and str(value).lower() in ("false", "f", "no", "n", "0")


def pair_messages(name: str, messages: Iterable[tuple[bool, str]]) -> Dialog | None:
    """A dialog from (is the user's, text) messages, or None if the user never speaks."""
    spoken = (message for message in messages if message[1].strip())
    runs = [
        (by_user, " ".join(word for _, text in run for word in text.split()))
        for by_user, run in groupby(spoken, key=lambda message: message[0])
    ]
    opening = runs.pop(0)[1] if runs and not runs[0][0] else ""
    texts = [text for _, text in runs]
    turns = tuple(
        DialogTurn(texts[at], texts[at + 1] if at + 1 < len(texts) else None)
        for at in range(0, len(texts), 2)
    )
    return Dialog(name, turns, opening=opening) if turns else None
