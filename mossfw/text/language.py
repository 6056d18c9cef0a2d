"""What mossfw knows about a language. All of it is data: see `docs/languages.md`."""

import tomllib
from pathlib import Path
from typing import Any

from mossfw.errors import DataError, choices

Language = dict[str, Any]
"""A language's TOML tables, by name."""

_BUILT_IN = Path(__file__).parent / "languages"


def load_language(name: str) -> Language:
    """Read a built-in language by its code, or a user's by the path of its TOML file."""
    if name.endswith(".toml"):
        files = [Path(name)]
    elif not (files := sorted((_BUILT_IN / name).glob("*.toml"))):
        known = choices(folder.name for folder in _BUILT_IN.iterdir())
        raise DataError(f"Unknown language {name!r}. Use one of {known}, or a .toml file's path.")
    language: Language = {}
    for file in files:
        try:
            language |= tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot read the language file {file}: {error}") from error
    return language
