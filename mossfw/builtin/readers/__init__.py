"""The built-in dialog formats."""

from mossfw import Reader, hookimpl
from mossfw.builtin.databases.files import JSON_SUFFIXES
from mossfw.builtin.readers import log, messages, native
from mossfw.builtin.readers.turns import json_with_key


@hookimpl
def mossfw_readers() -> list[Reader]:
    """The first that accepts a file reads it, so `native` reports on any other JSON."""
    return [
        Reader("log", log.accepts, log.read),
        Reader(
            "messages",
            lambda path: json_with_key(path, "role") and not json_with_key(path, "turns"),
            messages.read,
        ),
        Reader("native", lambda path: path.suffix.lower() in JSON_SUFFIXES, native.read),
    ]
