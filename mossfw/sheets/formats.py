"""A workbook's number as its format shows it: `15%`, `£12.50`, `02134`."""

import operator
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from attrs import frozen

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[-+]|.', re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, "=": operator.eq}
_TESTS |= {">": operator.gt, ">=": operator.ge, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


@frozen
class _Section:
    """One of a format's parts between semicolons."""

    condition: tuple[str, float] | None
    before: str
    body: tuple[str, ...]
    """The tokens from the first digit's place to the last."""
    after: str
    percent: bool
    scaled: bool
    """Whether it shows thousands, an exponent or a fraction, which are not reproduced."""


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": "", "@": ""}.get(token[0], token)


def _section(tokens: list[str]) -> _Section:
    test = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    places = [at for at, token in enumerate(tokens) if token.lower() in (*_DIGITS, ".", "general")]
    start, end = (places[0], places[-1] + 1) if places else (len(tokens), len(tokens))
    body = tuple(token.lower() for token in tokens[start:end])
    return _Section(
        (test[1], float(test[2])) if test else None,
        "".join(map(_literal, tokens[:start])).lstrip(),
        body,
        "".join(map(_literal, tokens[end:])).rstrip(),
        "%" in tokens,
        tokens[end : end + 1] == [","] or not {"e+", "e-", "/"}.isdisjoint(body),
    )


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_section(part) for part in parts]


def _chosen(sections: list[_Section], value: float) -> _Section:
    """Negatives and zero take the first section, unless theirs is a word: `(5)` is no number."""
    if sections[0].condition:
        fitting = (
            s for s in sections if not s.condition or _TESTS[s.condition[0]](value, s.condition[1])
        )
        return next(fitting, sections[0])
    own = sections[min(0 if value > 0 else 1 if value < 0 else 2, len(sections) - 1)]
    return own if not own.body and not sections[0].body else sections[0]


def with_affixes(number: Decimal, before: str, after: str) -> str | float:
    """A number between its signs, written so that no reader takes its point for a separator."""
    if not before and not after:
        return float(number)
    digits = f"{abs(number):f}"
    digits += "0" * (len(digits.partition(".")[2]) == 3)
    return f"{'-' * (number < 0)}{before}{digits}{after}"


def shown(value: float, code: str) -> str | float:
    """The text that the format makes of a number, or a number where it adds nothing to it."""
    if code in ("General", "@", "") or not abs(value) < 1e30:
        return value
    section = _chosen(_sections(code), value)
    if section.scaled or not section.body:
        return value if section.scaled else section.before.strip() or value
    number = Decimal(f"{value:.15g}") * (100 if section.percent else 1)
    if "general" in section.body:
        return with_affixes(number, section.before, section.after)
    body = section.body
    whole = body[: body.index(".")] if "." in body else body
    decimals = min(30, sum(token in _DIGITS for token in body[len(whole) :]))
    number = number.quantize(Decimal(10) ** -decimals, context=_EXACT)
    is_pattern = whole.count("0") > 1 or not {*_DIGITS, ","}.issuperset(whole)
    if is_pattern and not decimals and number >= 0:
        return section.before + _in_pattern(str(number), whole).strip() + section.after
    return with_affixes(number, section.before, section.after)


def _in_pattern(digits: str, pattern: tuple[str, ...]) -> str:
    """Digits set from the right into a pattern such as `00000` or `###-####`."""
    left, text = list(digits), ""
    for token in reversed(pattern):
        if token in _DIGITS:
            text = (left.pop() if left else "0" * (token == "0")) + text
        elif token != ",":
            text = _literal(token) + text
    return "".join(left) + text
