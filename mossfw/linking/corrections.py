"""The sentences and words that an operator has corrected, which the linker reads as it was told.

They are kept by digest, so that a model stores no customer's words.
"""

from hashlib import blake2b

from mossfw.schema.dialog import Act
from mossfw.text.language import Language
from mossfw.text.tokens import fold, join, split

SENTENCES, WORDS = "taught_sentences", "taught_words"
"""The tables of a stored language that hold a sentence's act, and the value that a word means."""


def digest(words: list[str]) -> str:
    """The same for some words in any letter case and punctuation."""
    text = " ".join(word for word in words if word[0].isalnum())
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def taught_act(words: list[str], language: Language) -> Act | None:
    return language[SENTENCES].get(digest(words)) if language.get(SENTENCES) else None


def with_taught_words(text: str, language: Language) -> str:
    """The text with the value in place of each word that was taught to mean one."""
    if not (taught := language.get(WORDS)):
        return text
    typed = split(text)
    forms = ((word, fold(word), fold(word).removesuffix("s")) for word in typed)
    meant = [taught.get(digest([a]), taught.get(digest([b]), word)) for word, a, b in forms]
    return text if meant == typed else join(meant)
