"""How a check says that a plugin broke a promise."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mossfw.errors import DataError, UnavailableError


class ConformanceError(AssertionError):
    """A plugin does not keep to its kind's contract."""


def expect(kept: object, promise: str) -> None:
    if not kept:
        raise ConformanceError(promise)


@contextmanager
def never_raises(what: str, *allowed: type[Exception]) -> Iterator[None]:
    try:
        yield
    except ConformanceError:
        raise
    except allowed:
        return
    except Exception as error:  # A plugin can raise anything.
        instead = f"It may raise only {allowed[0].__name__}." if allowed else "It must not raise."
        raise ConformanceError(f"{what} raised {error!r}. {instead}") from error


@contextmanager
def refuses(what: str) -> Iterator[None]:
    """The block must end in an error that commands print without a traceback."""
    with never_raises(what, DataError, UnavailableError):
        yield
        raise ConformanceError(f"{what} must raise DataError, and raised nothing.")


def expect_json(value: Any, what: str) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ConformanceError(f"{what} must be JSON: {error}.") from None
