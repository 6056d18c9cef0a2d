"""The built-in dialog formats."""

from mossfw import JSON_SUFFIXES, Reader, hookimpl
from mossfw.builtin.readers import convlab, log, messages, native, sgd
from mossfw.builtin.readers.turns import json_with_key


@hookimpl
def mossfw_readers() -> list[Reader]:
    """The first that accepts a file reads it, so `native` reports on any other JSON."""
    return [
        Reader("convlab", convlab.accepts, convlab.read),
        Reader("sgd", sgd.accepts, sgd.read),
        Reader("log", log.accepts, log.read),
        Reader(
            "messages",
            lambda path: json_with_key(path, "role") and not json_with_key(path, "turns"),
            messages.read,
        ),
        Reader("native", lambda path: path.suffix.lower() in JSON_SUFFIXES, native.read),
    ]
