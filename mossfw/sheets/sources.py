"""The string that names a table: a path or a URL, perhaps with `#part` and `${VARIABLE}`."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from mossfw.errors import DataError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PART = re.compile(r"(.*)#([^#@/\\]+)", re.DOTALL)
# The first form runs to the last "@", because people do not escape the ones in their passwords.
_PASSWORD = re.compile(
    r"(://[^:/]*:)(?!\d+/[^@]*\?)(.+)(?=@)|((?:[?&;]|%3B)\w*(?:password|pwd)(?:=|%3D))([^&#]+)",
    re.IGNORECASE,
)


def is_url(source: str) -> bool:
    return "://" in source or source.startswith("${")


def split_part(source: str | Path) -> tuple[str, str]:
    """Separate a trailing `#table` or `#sheet`, unless it belongs to a file's name."""
    match = _PART.fullmatch(str(source))
    if match is None or os.path.exists(source):  # noqa: PTH110 (Path.exists raises on long URLs)
        return str(source), ""
    return match[1], match[2]


def passwords(url: str) -> list[str]:
    """The passwords that are written out in a URL."""
    found = (match[2] or match[4] for match in _PASSWORD.finditer(url))
    return [password for password in found if not _VARIABLE.fullmatch(password)]


def replace_passwords(url: str, replacement: str) -> str:
    written = passwords(url)
    return _PASSWORD.sub(
        lambda m: (m[1] or m[3]) + replacement if (m[2] or m[4]) in written else m[0], url
    )


def from_environment(text: str, needer: str) -> str:
    """The text with each `${VARIABLE}` filled in. An error says that the `needer` needs it."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise DataError(f"{needer} needs the environment variable {match[1]}. Set it.")
        return os.environ[match[1]]

    return _VARIABLE.sub(value, text)


def fill_variables(url: str) -> str:
    """Fill in `${VARIABLE}` from the environment, and escape what a password holds."""

    def escape(match: re.Match[str]) -> str:
        password = from_environment(unquote(match[2] or match[4]), "The database URL")
        return (match[1] or match[3]) + quote(password, safe="")

    return from_environment(_PASSWORD.sub(escape, url), "The database URL")
