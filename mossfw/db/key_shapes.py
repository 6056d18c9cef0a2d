"""What a table's keys look like, to recognise a typed one and spell it as the table does."""

import re
from collections import Counter
from collections.abc import Iterable

_NUMBERED = re.compile(r"(\D*)([0-9]+)")
_MOST_FORMS = 12


def squashed(key: str) -> str:
    """A key's letters and digits, in lower case."""
    return "".join(filter(str.isalnum, key.lower()))


def _mask(key: str) -> str:
    return re.sub(r"[^\W_]", "\0", key)


class KeyShapes:
    def __init__(self, keys: Iterable[str]) -> None:
        keys = list(keys)
        numbered = [match for match in map(_NUMBERED.fullmatch, keys) if match]
        if 2 * len(numbered) < len(keys):  # In random codes, such a form is chance.
            numbered = []
        forms = Counter((m[1], len(m[2]) if m[2][0] == "0" else 0) for m in numbered)
        self._forms = [form for form, _ in forms.most_common(_MOST_FORMS)]
        """What stands before a key's number, and the width to which zeros pad that."""
        self._prefixes = {squashed(prefix) for prefix, _ in self._forms}
        self._fewest_digits = min((len(m[2].lstrip("0")) for m in numbered), default=0)
        masks = Counter(map(_mask, keys))
        self._masks = [mask for mask, _ in masks.most_common(_MOST_FORMS)]
        """Keys with their letters and digits taken out, which leaves where the dashes stand."""
        self._groups = {tuple(map(len, re.findall("\0+", mask))) for mask in self._masks}
        plain = [squashed(key) for key in keys]
        self._outlines = set() if numbered else {(len(k), k.isdigit()) for k in plain}
        self.may_be_words = any(k.isalpha() for k in plain)
        """Whether a key may have no digit, as a booking reference may."""
        self.are_addresses = any("@" in key for key in keys)

    def has_prefix(self, typed: str) -> bool:
        """Whether it is a number after the letters that the table's keys start with."""
        match = _NUMBERED.fullmatch(squashed(typed))
        return bool(match and match[1] and match[1] in self._prefixes)

    def has_mask(self, typed: str) -> bool:
        """Whether some key has its length, and its dashes in the same places."""
        return _mask(typed) in self._masks

    def is_grouped(self, groups: list[str]) -> bool:
        """Whether the keys are written in groups of these sizes."""
        return tuple(map(len, groups)) in self._groups

    def identity(self, typed: str) -> str:
        """One text for all the ways to type a key, whether or not the table has it."""
        match = _NUMBERED.fullmatch(plain := squashed(typed))
        return match[2].lstrip("0") if match and self._forms else plain

    def fits(self, typed: str) -> bool:
        """Whether it looks like one of the keys. That says nothing of whether it is one."""
        plain = squashed(typed)
        if self.are_addresses:
            return "@" in typed
        if self._forms and plain.isdigit():
            return len(plain) >= self._fewest_digits
        return self.has_prefix(typed) or (len(plain), plain.isdigit()) in self._outlines

    def spellings(self, typed: str) -> list[str]:
        """The ways in which the table may write it, the closest first. They differ in case,
        punctuation, leading zeros and a prefix that all keys share, and never in another way."""
        bare, plain = typed.lstrip("# "), squashed(typed)
        ways = [typed, bare, f"#{bare}"]
        if (match := _NUMBERED.fullmatch(plain)) and not self.are_addresses:
            implied = not match[1] and len(self._prefixes) == 1
            for prefix, width in self._forms:
                if implied or squashed(prefix) == match[1]:
                    ways += [prefix + match[2], prefix + (match[2].lstrip("0") or "0").zfill(width)]
        for mask in () if self.are_addresses else self._masks:
            if mask.count("\0") == len(plain):
                signs = iter(plain)
                ways.append("".join(next(signs) if sign == "\0" else sign for sign in mask))
        return list(dict.fromkeys([*ways, *map(str.upper, ways), *map(str.lower, ways)]))
