"""What a table's rows are called."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from mossfw.authoring.compounds import taken_apart
from mossfw.schema.domain import TableSpec
from mossfw.sheets.headers import attribute_of, english, header_words, listed
from mossfw.text.thesaurus import items

if TYPE_CHECKING:
    from mossfw.authoring.kinds import Column

_SAMPLE = 500


@cache
def _inflect() -> Any:
    """inflect's engine. Its run-time type checks are left off: compiling them takes a second."""
    with patch("typeguard.typechecked", lambda function: function):
        import inflect
    return inflect.engine()


def plural(noun: str) -> str:
    return _inflect().plural_noun(noun)


def _singular(word: str) -> str:
    # inflect takes any word for a plural, and would make "clas" of "class".
    if word.endswith(("ss", "us", "is")) or is_noun(word):
        return word
    return _inflect().singular_noun(word) or word


@cache
def _nouns() -> dict[str, bool]:
    """The thesaurus's nouns, each with whether it heads a group."""
    groups = [items(group) for group in english()["thesaurus"]["nouns"]]
    return {noun: False for group in groups for noun in group} | {g[0]: True for g in groups}


def is_noun(words: str) -> bool:
    return words in _nouns()


def _words(table: str) -> list[str]:
    """The words of a file's name, with `usedcars` and `phoneplans` taken apart."""
    words: list[str] = []
    known = listed("modifiers", "not_nouns")
    for word in (w.strip("0123456789") for w in header_words(table)):
        if words and word in listed("prepositions"):
            break  # `movies_on_streaming_platforms`
        cuts = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
        parts = (
            (first, last)
            for first, last in cuts
            if (first in known and is_noun(_singular(last)))
            or (last in known and is_noun(_singular(first)))
        )
        is_whole = word in known or is_noun(_singular(word))
        words += (word,) if is_whole else next(parts, ()) or taken_apart(word).split(" ")
    return [word for word in words if word.isalpha() and len(word) > 2]


def noun_of(table: str, columns: Sequence["Column"]) -> str:
    """The noun that the table's name, a constant `type` column or the headers give."""
    every = _words(table)
    words = [word for word in every if word not in listed("not_nouns")]
    plurals = [word for word in words if _singular(word) != word]
    if words[1:] and plurals == words[-1:] and attribute_of(words[0]).name in listed("places"):
        del words[0]  # `city_pools` holds no cities.
    measured = all(attribute_of(w, True).measure and not is_noun(w) for w in map(_singular, words))
    if words and measured and (noun := _in_names(columns)):
        return noun  # `fees_2024` says what is known of the rows, and not what they are.
    # A common noun, else a plural, else a rarer noun. The last of them heads the name.
    for fits in (lambda w: _nouns().get(_singular(w)), lambda w: _singular(w) != w, is_noun):
        if word := next(filter(fits, reversed(words)), ""):
            before = every[: every.index(word)][-1:]
            return " ".join([*listed("modifiers").intersection(before), _singular(word)])
    for column in columns:
        constant = column.words in (["type"], ["kind"]) and column.is_constant
        if constant and is_noun(noun := _singular(str(column.items[0]).lower())):
            return noun
    for column in sorted(columns, key=lambda column: len(column.words)):
        first, rest = column.words[:1], column.words[1:]
        if first and column.share > 0.8 and not column.is_numeric:
            titled = rest in (["name"], ["title"]) and first != ["full"]
            own = is_noun(first[0]) or not (words or attribute_of(first[0]).name)
            if (titled and own) or (not rest and _nouns().get(first[0]) and column in columns[:2]):
                return _singular(first[0])
    signs = {*every, *(column.attribute.name for column in columns)}
    for needed, noun in english()["tables"]["nouns"].items():
        if signs.issuperset(items(needed)):
            return noun
    if len(words) == 1:
        return _singular(words[0])
    return _in_names(columns) or TableSpec(table).noun


def _in_names(columns: Sequence["Column"]) -> str:
    """The noun that a third of the names hold, such as "college"."""
    names = next((c.items[:_SAMPLE] for c in columns if c.words == ["name"]), [])
    counts = Counter(word for name in names for word in str(name).lower().split() if is_noun(word))
    return next((word for word, count in counts.most_common(1) if 3 * count > len(names)), "")
