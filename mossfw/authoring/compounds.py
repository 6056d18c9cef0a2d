"""Takes apart a header's words that are run together."""

from functools import cache, lru_cache

from mossfw.linking.tagger import is_common, is_known
from mossfw.sheets.headers import attribute_of, listed

_SUFFIXES = ("able", "less")
_LENGTHS, _MOST_PARTS = range(7, 40), 4
# On wordfreq's Zipf scale: a word in use, and one too rare to be meant.
_USUAL, _RARE = 3.3, 2


@lru_cache(maxsize=4096)
def taken_apart(word: str) -> str:
    """ "value for money" for `valueformoney`: the fewest usual words that spell a rare one."""
    if len(word) not in _LENGTHS or not (word.isalpha() and word.isascii()) or is_known(word):
        return word
    if word.endswith(_SUFFIXES) or attribute_of(word).name or attribute_of(word, True).name:
        return word
    from wordfreq import zipf_frequency  # Slow, and few headers need it.

    def is_usual(part: str) -> bool:
        if len(part) > 3:
            return zipf_frequency(part, "en") > _USUAL
        return part in listed("references") or (
            is_common(part) and zipf_frequency(part, "en") > 4.5
        )

    @cache
    def parts(rest: str) -> tuple[str, ...] | None:
        heads = filter(is_usual, (rest[:end] for end in range(2, len(rest) + 1)))
        ways = [(head, *tail) for head in heads if (tail := parts(rest[len(head) :])) is not None]
        return min(ways, key=len, default=None) if rest else ()

    found = parts(word) if zipf_frequency(word, "en") < _RARE else None
    return " ".join(found) if found and len(found) <= _MOST_PARTS else word
