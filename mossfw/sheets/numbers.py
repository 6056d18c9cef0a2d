"""Numbers as people write them in a column: `$1,299.50`, `1.299,50 €`, `2 kg`."""

import re
from collections.abc import Iterable
from functools import cache

from attrs import evolve, frozen

from mossfw.sheets.headers import listed, pattern

_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|AUD|CAD|NZD|SGD|HKD|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|AED|SAR|EGP|BRL|MXN"
    "|PKR|BDT|LKR|NGN|KES|IDR|MYR|THB|KSh|Ksh|RM|Rp|SR|Tk"
)
_AMOUNT = (
    rf"(?P<sign>[-−]?)(?P<before>(?:[A-Z]{{0,2}}[$£€¥₹₩₽₦₱₺฿₫]|Rs\.?|{_CODES}) ?)?"
    r"(?P<late>[-−]?)(?P<digits>\d(?:[\d.,]|[ '’](?=\d{3}))*(?<=\d)|\.\d+)(?P<power>[eE][-+]\d\d?)?"
)
_UNIT = r" ?(?:[$£€¥₹₩₽%°\"]|[^\W\d_])(?:[^\W\d_]|[/²³.]){0,9}"
_WRITTEN_WITH = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([, '’]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?"),
}
_EITHER = frozenset(_WRITTEN_WITH)
_CODE = re.compile(r"0\d+|\+?\d{10,}")
_FULL_WIDTH = {0xFF00 + offset: 0x20 + offset for offset in range(1, 95)} | {ord("￥"): ord("¥")}


@frozen
class Amount:
    digits: str
    negative: bool
    power: str
    display: str
    marks: frozenset[str]
    """The decimal marks under which the digits make sense."""

    @property
    def ambiguous(self) -> bool:
        return len(self.marks) == 2 and not {".", ","}.isdisjoint(self.digits)

    def is_all_of(self, text: str) -> bool:
        """Whether the text is just this number, with at most a sign and a unit of one word."""
        before, _, after = self.display.partition("{value}")
        plain = text.lstrip("-−") == before + self.digits + after
        return plain and not re.search(r"\S |/", after)

    def value(self, mark: str) -> int | float:
        """The number, read with the given decimal mark if it allows a choice."""
        mark = mark if mark in self.marks else next(iter(self.marks))
        number = float(re.sub(rf"[^\d{mark}]", "", self.digits).replace(",", ".") + self.power)
        return (int(number) if number.is_integer() else number) * (-1 if self.negative else 1)


def is_code(text: str) -> bool:
    """Whether digits would lose something as a number: a leading zero, or a phone's length."""
    return _CODE.fullmatch(text) is not None


@cache
def _forms() -> tuple[re.Pattern[str], ...]:
    after = f"(?P<after>{pattern('scale')}|(?:{_UNIT})?(?:{pattern('rate')})?)"
    noise, duration = (re.compile(pattern(name), re.IGNORECASE) for name in ("noise", "duration"))
    return re.compile(_AMOUNT + after), noise, duration


def parse_amount(text: str) -> Amount | None:
    """The one number in a text, with its unit. "1h 30m" is 90 minutes."""
    if text.isascii() and text.isdigit() and len(text) <= 24:
        return Amount(text, False, "", "{value}", _EITHER)
    amount, noise, duration = _forms()
    text = text.translate(_FULL_WIDTH)
    match = amount.fullmatch(text) or amount.fullmatch(noise.sub("", text))
    if match is None and (parts := duration.fullmatch(text[:30])) and any(parts.groups()):
        minutes = 60 * int(parts[1] or 0) + int(parts[2] or 0)
        return Amount(str(minutes), False, "", pattern("minutes"), _EITHER)
    if match is None:
        return None
    digits = match["digits"]
    marks = frozenset(mark for mark, form in _WRITTEN_WITH.items() if form.fullmatch(digits))
    before, after = match["before"] or "", match["after"] or ""
    is_label = not before and after.strip(" .").lower() in listed("not_units")
    if not marks or len(digits) > 24 or is_label:
        return None
    negative = bool(match["sign"] or match["late"])
    return Amount(digits, negative, match["power"] or "", f"{before}{{value}}{after}", marks)


def parse_shortened(text: str) -> Amount | None:
    """As `parse_amount`, for a column in which "5.3k" is 5,300 and "2M" two million."""
    digits, power = text[:-1].strip(), {"k": "e3", "m": "e6", "b": "e9"}.get(text[-1:].lower())
    amount = parse_amount(digits) if power and digits[:1].isdigit() else None
    if power and amount and amount.display == "{value}" and not amount.power:
        return evolve(amount, power=power, marks=amount.marks & {"."} or amount.marks)
    return parse_amount(text)


def proven_marks(amounts: Iterable[Amount]) -> set[str]:
    """The decimal marks that some amount cannot be read without."""
    return {mark for amount in amounts if len(amount.marks) == 1 for mark in amount.marks}


def customary_mark(amounts: list[Amount], separator: str) -> str | None:
    """The decimal mark of a column whose digits do not tell, where custom leaves no doubt."""
    doubtful = [amount for amount in amounts if amount.ambiguous]
    if all("," in amount.digits for amount in doubtful):
        in_dollars = any(sign in doubtful[0].display for sign in "$£")
        return "." if separator == "," or in_dollars else None
    # Three decimals throughout is a program's output. Money does not have three.
    priced = any(sign in doubtful[0].display.upper() for sign in ("€", "$", "EUR"))
    return "." if separator != ";" and len(doubtful) == len(amounts) and not priced else None
