"""Finds names and addresses by where they stand, since "Mr Baker, Green Lane" is ordinary words."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.text.ordinary import capitalises_nouns, is_name, is_rare, is_very_frequent, names
from mossfw.text.tokens import SENTENCE_ENDS, is_unspaced, key

_LONGEST_NAME = 3
_BETWEEN_NAMES = (",", ".", ":", "-")
_INFLECTED = re.compile(r"(?:ly|ed|ing|[^su]s)$")
_OPENERS = SENTENCE_ENDS | set(':-–—•*"“(')
# Email and web addresses, handles, and any code or number with three digits or more.
_CONTACT = re.compile(
    r"(?<![\w.+-])[\w.+-]*@[\w.-]+|(?:https?://|www\.)\S+"
    r"|\b(?=(?:[A-Za-z#-]*\d){3})[A-Za-z\d#-]+|\+?\d[\d ().-]{4,}\d"
)


def without_contacts(text: str) -> str:
    return _CONTACT.sub(" ", text[:MAX_CHARACTERS])


class Positions:
    """Works on one message's folded tokens. A place is an index into them."""

    def __init__(
        self, language: str, own_cues: Mapping[str, str], is_known: Callable[[str], bool]
    ) -> None:
        """`is_known` says whether a word is ordinary or the domain's."""
        self._language, self._is_known = language, is_known
        built_in = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
        self._cues: dict[str, dict[str, set[tuple[str, ...]]]] = {}
        """Phrases by cue and first word."""
        for table in (built_in.get(language, built_in["en"]), own_cues):
            for cue, phrases in table.items():
                for phrase in filter(None, map(key, phrases.split(","))):
                    words = tuple(phrase.split())
                    self._cues.setdefault(cue, {}).setdefault(words[0], set()).add(words)
        self._determiners = self._cues.get("determiners", {})
        self._compounds = tuple(self._cues.get("compounds", ()))

    def asks_who(self, tokens: Sequence[str]) -> bool:
        return any(self._find("questions", tokens))

    def asks_about_someone(self, tokens: Sequence[str]) -> bool:
        """Whether a customer's question has a name or an address for its answer."""
        return self.asks_who(tokens) or any(self._find("asks", tokens))

    def addressed(self, tokens: Sequence[str]) -> set[int]:
        """A lone word that a comma sets off, as in "Sparrow, it has shipped" or "Sure, pepper"."""
        others = self._cues.get("interjections", {})
        around = [".", *("." if word in SENTENCE_ENDS else word for word in tokens), "."]
        return {
            place
            for place, word in enumerate(tokens if others else ())
            if self._is_noun(word)
            and word not in others
            and (
                (around[place], around[place + 2]) in ((".", ","), (",", "."))
                or (around[place] in others and around[place + 2] in (",", "."))
            )
        }

    def unmarked(self, written: Sequence[str], tokens: Sequence[str]) -> set[int]:
        """Likely names in a message whose letter case marks none: all capitals, or none.

        They are the rare words and listed names that follow a preposition without an article.
        """
        if len({word[0].isupper() for word in written if word[0].isalpha() and word != "I"}) > 1:
            return set()
        places: set[int] = set()
        for cue in ("agents", "locatives"):
            for _, end in self._find(cue, tokens):
                run = self._nouns_from(end, tokens)
                likely = self.is_unusual if cue == "agents" else self.is_rare_name
                places.update(run if any(likely(tokens[i]) for i in run) else ())
        return places

    def people(self, tokens: Sequence[str]) -> set[int]:
        """Names, with their titles."""
        places: set[int] = set()
        for start, end in self._find("titles", tokens):
            # In English a title is never said alone, so even "will" after it is a name.
            sure = self._language == "en" and "".join(tokens[end : end + 1]).isalpha()
            if (found := self._name_from(end, tokens, certain=True)) or sure:
                following = self._name_from(end + 1, tokens, certain=True) if not found else []
                places.update(range(start, end + sure), found, following)
        for cue in ("introductions", "greetings"):
            for _, end in self._find(cue, tokens):
                places.update(self._name_from(end, tokens, certain=cue == "introductions"))
        for start, end in self._find("honorifics", tokens):
            if start and tokens[start - 1].isalpha():
                places.update(range(start - 1, end))
        for place, word in enumerate(tokens[:-1]):
            if is_unspaced(word):
                places.update(self._unspaced_name(place, tokens))
            elif self._is_given_name(word) and self.is_rare_name(tokens[place + 1]):
                places.update((place, place + 1))
        return places

    def streets(self, tokens: Sequence[str]) -> set[int]:
        places = {i for i, word in enumerate(tokens) if word.endswith(self._compounds)}
        for cue in ("streets", "places"):
            for start, end in self._find(cue, tokens):
                first = start
                while first > max(0, start - 2) and self._may_name_a_street(tokens[first - 1]):
                    first -= 1
                number = (
                    tokens[end : end + 1] if is_unspaced(tokens[start]) else tokens[:first][-1:]
                )
                likely = any(map(str.isdigit, number)) or any(
                    map(self.is_rare_name, tokens[first:start])
                )
                # "At kings parade" has no article, as "on the hard drive" has.
                led = {*tokens[max(0, first - 1) : start - 1]} & {
                    ",",
                    *self._cues.get("locatives", ()),
                }
                likely = likely or bool(led and not self.is_common(tokens[start - 1]))
                if first < start and (cue == "streets" or likely):
                    places.update(range(first, end))
                    places.update(self._building_before(first, tokens))
        for _, end in self._find("locatives", tokens):
            numbered = "".join(tokens[end : end + 1]).isdigit()
            run = self._nouns_from(end + numbered, tokens)
            if len(run) > 1 and (numbered or tokens[end - 1] == "at"):
                places.update(run if any(self.is_unusual(tokens[i]) for i in run) else ())
        for _, end in self._find("addresses", tokens):
            stops = (i for i in range(end, len(tokens)) if tokens[i] in SENTENCE_ENDS)
            places.update(self.content(tokens, range(end, next(stops, len(tokens)))))
        return places

    def capitals(self, written: Sequence[str], tokens: Sequence[str]) -> set[int]:
        """Words with a capital inside a sentence, unless the whole message is written so."""
        words = [word for word in written if word[0].isalpha()]
        if capitalises_nouns(self._language) or all(word[0].isupper() for word in words):
            return set()
        return {
            place
            for place, word in enumerate(written)
            if place
            and word[0].isupper()
            and tokens[place - 1] not in _OPENERS
            and (is_name(tokens[place], self._language) or not self._is_small(word, tokens[place]))
        }

    def content(self, tokens: Sequence[str], places: range) -> set[int]:
        """Those of the places whose word could be part of a name or an address."""
        return {i for i in places if tokens[i].isalpha() and self._could_be_a_name(tokens[i])}

    def is_common(self, word: str) -> bool:
        """Whether a token is in too many sentences to give a name away."""
        return is_unspaced(word) or is_very_frequent(word, self._language)

    def _find(self, cue: str, tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
        phrases = self._cues.get(cue, {})
        for start, word in enumerate(tokens):
            for phrase in phrases.get(word, ()):
                if tuple(tokens[start : start + len(phrase)]) == phrase:
                    yield start, start + len(phrase)

    def _nouns_from(self, start: int, tokens: Sequence[str]) -> list[int]:
        places = range(start, min(len(tokens), start + _LONGEST_NAME))
        return list(takewhile(lambda place: self._is_noun(tokens[place]), places))

    def _building_before(self, street: int, tokens: Sequence[str]) -> set[int]:
        """The name before a street's, as in "the old bakery, kings parade"."""
        if street < 2 or tokens[street - 1] != ",":
            return set()
        return {street - 2} if self._is_noun(tokens[street - 2]) else set()

    def _is_noun(self, word: str) -> bool:
        """Whether a word could be a name, by its form: "Sparrow" could, "sadly" could not."""
        if not word.isalpha() or len(word) < 3 or self.is_common(word):
            return False
        if word in self._cues.get("times", ()):
            return False
        return is_name(word, self._language) or not _INFLECTED.search(word)

    def is_unusual(self, word: str) -> bool:
        """A listed name, or a word that is seldom used."""
        return is_name(word, self._language) or is_rare(word, self._language)

    def _name_from(self, start: int, tokens: Sequence[str], certain: bool) -> list[int]:
        """After a certain cue nearly any word is a name; after "this is", only a likely one."""
        found: list[int] = []
        for place in range(start, min(len(tokens), start + 2 * _LONGEST_NAME)):
            word = tokens[place]
            if word in _BETWEEN_NAMES:
                if word != "-" and (found or (word == "." and not certain)):
                    break
            elif certain and not found and self._language != "en" and word in self._determiners:
                continue  # "Rue de la Paix"
            elif certain and len(word) == 1 and word.isascii() and word.isalpha():
                continue  # An initial.
            elif word[0].isalpha() and (
                self.is_rare_name(word)
                or (certain and self._could_be_a_name(word) and not found)
                or (certain and is_name(word, self._language))
                or (certain and is_unspaced(word))
            ):
                found.append(place)
            else:
                break
        return found[:_LONGEST_NAME]

    def _unspaced_name(self, start: int, tokens: Sequence[str]) -> range:
        """A usual surname and then a usual given name, which are a few characters each."""
        for middle, end in ((1, 3), (2, 4), (1, 2)):
            last, first = (
                "".join(tokens[start + a : start + b]) for a, b in ((0, middle), (middle, end))
            )
            if last in names("last", self._language) and first in names("first", self._language):
                return range(start, min(start + end, len(tokens)))
        return range(0)

    def _is_small(self, written: str, word: str) -> bool:
        """Such as "I", "OK" or "NOT"."""
        return (len(word) < 4 and written.isupper()) or is_very_frequent(word, self._language)

    def _could_be_a_name(self, word: str) -> bool:
        return is_name(word, self._language) or not is_very_frequent(word, self._language)

    def _is_given_name(self, word: str) -> bool:
        return word in names("first", self._language) and self.is_rare_name(word)

    def is_rare_name(self, word: str) -> bool:
        """A listed name that is not among the commonest words, or no word at all."""
        if not word[0].isalpha() or self.is_common(word):
            return False
        return is_name(word, self._language) or not self._is_known(word)

    def _may_name_a_street(self, word: str) -> bool:
        return word[0].isalpha() and word not in self._determiners
