"""What mossfw knows about a language. All of it is data: see `docs/languages.md`."""

import zlib
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from mossfw.errors import DataError, choices
from mossfw.text.tokens import tokenize

Language = dict[str, Any]
"""A language's TOML tables, by name."""

_ENOUGH_WORDS = 50
_ENGLISH = frozenset(
    ["the", "you", "it", "and", "for", "have", "what", "with", "that", "my", "thanks", "please"]
)
_BUILT_IN = Path(__file__).parent / "languages"


def built_in_languages() -> list[str]:
    return [folder.name for folder in _BUILT_IN.iterdir()]


def load_language(name: str) -> Language:
    """Read a built-in language by its code, or a user's by the path of its file or folder."""
    import tomllib  # A bundle has its language as JSON, and starts sooner without this.

    # An absolute path replaces the built-in folder's.
    files = [Path(name)] if name.endswith(".toml") else sorted((_BUILT_IN / name).glob("*.toml"))
    if not files:
        raise DataError(
            f"Unknown language {name!r}. Use one of {choices(built_in_languages())}, or the path "
            "of a .toml file or of a folder of them."
        )
    language: Language = {}
    for file in files:
        try:
            language |= tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot read the language file {file}: {error}") from error
    if name != "en":
        language = _with_english_replies(language)
    return language


def brought_up_to_date(language: Language, name: str) -> Language:
    """A model's stored language, with what the rules have come to need since format 1."""
    if "replies" not in language or "stands" in language["replies"]:
        return language
    if name in built_in_languages():
        kept = {table: rules for table, rules in language.items() if table != "patterns"}
        return _with_english_replies(kept | built_in_file(name, "bot"))
    return _with_english_replies(language)


@cache
def built_in_file(name: str, file: str) -> Language:
    """One file of a built-in language, read once. Reading them all would slow a bot's start."""
    import tomllib

    return tomllib.loads((_BUILT_IN / name / f"{file}.toml").read_text(encoding="utf-8"))


def built_in_digest(name: str, file: str) -> int:
    """A checksum of such a file, which is far quicker to take than the file is to read."""
    return zlib.crc32((_BUILT_IN / name / f"{file}.toml").read_bytes())


def _with_english_replies(language: Language) -> Language:
    english = built_in_file("en", "bot")
    # Wordings for one column, such as `inform.food`, would outrank a translated general one.
    general = {k: v for k, v in english["replies"].items() if not _is_for_a_column(k)}
    language = language | {"replies": general | language.get("replies", {})}
    if language.get("calendar", {}).get("language") == "en":  # A copy of the English file.
        language["cues"] = english["cues"] | language.get("cues", {})
    return language


def _is_for_a_column(reply: str) -> bool:
    kind, dot, subject = reply.partition(".")
    return bool(dot) and kind != "value" and subject != "slot"


def guess_language(texts: Iterable[str]) -> str:
    """The built-in language of some messages: `en`, `zh` or `other`."""
    words = [word for text in islice(texts, 2000) for word in tokenize(text) if word.isalpha()]
    if len(words) < _ENOUGH_WORDS:
        return "en"
    if sum("\u4e00" <= word <= "\u9fff" for word in words) > 0.7 * len(words):
        return "zh"
    return "en" if sum(word in _ENGLISH for word in words) > 0.06 * len(words) else "other"
