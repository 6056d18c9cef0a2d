"""Tells the ordinary words of a language from names, codes and misspellings.

Frequency alone cannot, since "James" is commoner than "laptop". So simplemma's dictionaries say
what is a word, Faker's lists say what is a name, and wordfreq decides where a word is both. All
three load on first use, in about a second, so a turn must not call this module.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from importlib import import_module
from pkgutil import iter_modules

from mossfw.text.tokens import fold, is_unspaced

# As shares of running text. No English name is as frequent as this.
_VERY_FREQUENT = 3e-4
_RARE = 1e-5
# "Prices" is a third as frequent as "price", but "smiths" is a fiftieth of "smith".
_INFLECTED_SHARE = 0.08
_CAPITALISED_NOUNS = ("de", "lb")
_DICTIONARY_CODES = {"sh": "hbs", "fil": "tl"}


@lru_cache(maxsize=100_000)
def is_ordinary(word: str, language: str = "en") -> bool:
    """Whether one token, in any letter case, is a common word of a language (an ISO 639 code).

    A word that is also a name counts only if its inflected forms are in use too: "price" and
    "bill" do, "smith" does not. A character of Chinese, Japanese or Thai always counts.
    """
    word = fold(word)
    if is_unspaced(word) or is_very_frequent(word, language):
        return True
    if "'" in word:
        parts = word.split("'")
        return word.endswith("n't") or (
            parts[0] != "o"
            and all(
                is_ordinary(part, language) or (len(part) < 3 and not is_name(part, language))
                for part in parts
            )
        )
    lemma = _lemma(word, language)
    if not lemma or lemma.istitle():
        return False
    if not (is_name(word, language) or word.title() in _dictionary("en")):
        return True
    own = _frequencies(language).get(word.casefold(), 0.0)
    others = _lemma_frequencies(language)[lemma] - (0 if is_name(word, language) else own)
    # An inflected form, such as "banks", must be rarer than the rest of its word.
    return others > own * (_INFLECTED_SHARE if lemma == word else 0.5) and others > 1e-6


def is_very_frequent(word: str, language: str) -> bool:
    """Whether a folded word is among the language's commonest three hundred or so."""
    return _frequencies(language).get(word.casefold(), 0.0) >= _VERY_FREQUENT


def is_rare(word: str, language: str) -> bool:
    """Whether a folded word is as seldom used as "sparrow" or "wharf" are in English."""
    return _frequencies(language).get(word.casefold(), 0.0) < _RARE


def capitalises_nouns(language: str) -> bool:
    return language in _CAPITALISED_NOUNS


def is_name(word: str, language: str) -> bool:
    """Whether a folded word is a usual given name or surname, whatever else it is."""
    word = word.removesuffix("'s")
    return word in names("first", language) or word in names("last", language)


@cache
def names(part: str, language: str) -> frozenset[str]:
    """The usual "first" or "last" names where the language or English is spoken, folded."""
    from faker.providers import person

    spoken = (f"{language}_", "en_")
    locales = [m.name for m in iter_modules(person.__path__) if m.name.startswith(spoken)]
    with warnings.catch_warnings(action="ignore"):  # Some locales are deprecated aliases.
        providers = [import_module(f"{person.__name__}.{name}").Provider(None) for name in locales]
    return frozenset(fold(name) for p in providers for name in getattr(p, f"{part}_names"))


def language_of(words: Iterable[str]) -> str:
    """The code of the language whose commonest words are most of these folded ones."""
    from wordfreq import available_languages, top_n_list

    counts = Counter(words)
    codes = sorted(available_languages("small"), key=lambda code: (code != "en", code))
    return max(codes, key=lambda code: sum(counts[w] for w in top_n_list(code, 500, "small")))


@cache
def _dictionary(language: str) -> Mapping[str, str]:
    """Each form's lemma. Empty for a language that has no dictionary."""
    from simplemma.strategies import DefaultDictionaryFactory

    try:
        return DefaultDictionaryFactory().get_dictionary(_DICTIONARY_CODES.get(language, language))
    except ValueError:
        return {}


@cache
def _frequencies(language: str) -> Mapping[str, float]:
    from wordfreq import available_languages, get_frequency_dict

    return get_frequency_dict(language, "small") if language in available_languages("small") else {}


def _lemma(word: str, language: str) -> str:
    entries = _dictionary(language)
    if capitalises_nouns(language):
        return (entries.get(word) or entries.get(word.title(), "")).lower()
    return entries.get(word, "")


@cache
def _lemma_frequencies(language: str) -> Mapping[str, float]:
    """Forms that are names are left out, or "Stevens" would vouch for "Steven"."""
    totals = defaultdict[str, float](float)
    for word, frequency in _frequencies(language).items():
        if not is_name(word, language):
            totals[_lemma(word, language)] += frequency
    return totals
