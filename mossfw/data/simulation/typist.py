"""How people type: slips, missing punctuation, and words that no bank has."""

import re
from collections.abc import Container
from random import Random

from mossfw.text.language import Language

_TYPO_RATE = 0.12
_UNPUNCTUATED_RATE = 0.3
_SPACE_BEFORE_MARK = re.compile(r" (?=[,.?!;:](?: |$))")
_MARK = re.compile(r"[,.?!;](?= |$)")


class Typist:
    def __init__(self, language: Language) -> None:
        typing = language.get("typing", {})
        self._tidy = [(re.compile(old), new) for old, new in typing.get("tidy", ())]
        self._casual = typing.get("casual", {})
        self._letters = typing.get("letters", "")

    def finish(self, text: str, verbatim: Container[str], rng: Random) -> str:
        """A draft as it gets sent. Words in `verbatim` stay, because labels quote them."""
        text = _SPACE_BEFORE_MARK.sub("", " ".join(text.split()))
        for pattern, replacement in self._tidy:
            text = pattern.sub(replacement, text)
        if rng.random() < _UNPUNCTUATED_RATE:
            text = _MARK.sub("", text) or text
        elif rng.random() < _UNPUNCTUATED_RATE:
            text = text.rstrip(".?!") or text
        if rng.random() < _TYPO_RATE:
            text = self.misspell(text, rng, shortest=3, verbatim=verbatim)
        if rng.random() < _TYPO_RATE:
            words = text.split()
            text = " ".join(w if w in verbatim else self._casual.get(w, w) for w in words)
        return text

    def misspell(self, text: str, rng: Random, shortest: int, verbatim: Container[str] = ()) -> str:
        """Make one edit in one word, after its first letter."""
        words = text.split()
        open_to_slips = [
            index
            for index, word in enumerate(words)
            if len(word) >= shortest and word.isalpha() and word not in verbatim
        ]
        if not (open_to_slips and self._letters):
            return text
        index = rng.choice(open_to_slips)
        word = words[index]
        at = rng.randrange(1, len(word))
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        stray = rng.choice(self._letters)
        endings = [tail, tail[:1] + letter + tail[1:], letter * 2 + tail, stray + tail]
        words[index] = head + rng.choice(endings)
        return " ".join(words)
