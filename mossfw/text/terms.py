"""The form under which words are searched: stemmed, without accents or apostrophes."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat

from mossfw.text.language import Language
from mossfw.text.tokens import parse_number, tokenize

Phrase = tuple[str, ...]
"""The terms of some words, in order."""

_PLAIN_WORD = re.compile("[a-z]+")


class Terms:
    def __init__(self, language: Language) -> None:
        import Stemmer

        rules = language.get("linking", {})
        self._stemmer = Stemmer.Stemmer(rules["stemmer"], 0) if "stemmer" in rules else None
        self._lock = threading.Lock()  # A stemmer may not be used by two threads at once.
        self._fillers = frozenset(rules.get("fillers", ()))
        self.denials: Sequence[str] = rules.get("denials", ())
        """The terms by which a cell says that a row lacks what follows."""
        groups = map(str.split, rules.get("unstemmed", ()))
        self._own = {word: group[0] for group in groups for word in group}
        self.term: Callable[[str], str] = lru_cache(maxsize=100_000)(self._term)
        """A token's term, or "" for punctuation and for fillers such as "of"."""

    def _term(self, token: str) -> str:
        if token in self._fillers or not token[0].isalnum():
            return ""
        if token[0].isdigit():
            number = None if token[0] == "0" and token.isdigit() else parse_number(token)
            return token if number is None else str(number)
        word = token if token.isascii() else unaccented(token)
        word = word.removesuffix("'s").replace("'", "") if "'" in word else word
        if self._stemmer is None or word in self._own:
            return self._own.get(word, word)
        with self._lock:
            return self._stemmer.stemWord(word)

    def each(self, tokens: Sequence[str], text: str) -> list[str]:
        """One term for each token. The "A" of "A4" has one, and the "s" of "4s" has none."""
        terms = list(map(self.term, tokens))
        special = "s" in tokens or not self._fillers.isdisjoint(tokens)
        for place in range(1, len(tokens)) if special and any(map(str.isdigit, tokens)) else ():
            before, token = tokens[place - 1 : place + 1]
            if token.isdigit() and before in self._fillers and before + token in text.lower():
                terms[place - 1] = before
            elif token == "s" and before.isdigit():
                terms[place] = ""
        return terms

    def phrase(self, text: str) -> Phrase:
        """The terms that are not empty. A text of one filler, such as the state "IN", keeps it."""
        if text.isalpha() and text.isascii():
            return (self.term(word := text.lower()) or word,)
        tokens = tokenize(text)
        lone = len(tokens) == 1 and tokens[0].isalpha()
        return tuple(filter(None, self.each(tokens, text))) or (tuple(tokens) if lone else ())

    def phrases(self, texts: Iterable[str]) -> dict[str, Phrase]:
        """Each text's phrase. The plain words among them are stemmed in one call."""
        unusual, texts = {*self._fillers, *self._own}, dict.fromkeys(texts)
        words = [*{*_PLAIN_WORD.findall(" ".join(texts))} - unusual]
        with self._lock:
            stems = dict(
                zip(words, self._stemmer.stemWords(words) if self._stemmer else words, strict=True)
            )
        found = {text: tuple(map(stems.get, text.split(" "), repeat(""))) for text in texts}
        return found | {text: self.phrase(text) for text, own in found.items() if "" in own}


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    return "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))


def holds(whole: Phrase, part: Phrase) -> bool:
    """Whether the part's terms stand together in the whole."""
    size, first = len(part), part[0]
    at = -1
    for _ in range(whole.count(first)):
        at = whole.index(first, at + 1)
        if whole[at : at + size] == part:
            return True
    return False
