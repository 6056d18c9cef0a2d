"""What a column's name says about its cells, and the English words by which tables are read."""

import re
import unicodedata
from functools import cache, lru_cache

from mossfw.text.language import Language, built_in_file, load_language
from mossfw.text.terms import Terms
from mossfw.text.thesaurus import Attribute, Thesaurus, items

_TOLD_IN_CHINESE = re.compile("电话|地址|邮编|网址|简介")


@cache
def english() -> Language:
    """The language of headers, whatever the domain's: a table is read before a domain exists."""
    return load_language("en")


@cache
def listed(*names: str) -> frozenset[str]:
    """The words of some lists in `tables.toml`."""
    return frozenset(
        word for name in names for word in items(built_in_file("en", "tables")["tables"][name])
    )


def pattern(name: str) -> str:
    return built_in_file("en", "tables")["tables"]["patterns"][name]


@cache
def thesaurus() -> Thesaurus:
    return Thesaurus(english(), Terms(english()))


@lru_cache(maxsize=4096)
def attribute_of(header: str, numeric: bool = False, least_fit: float = 0.7) -> Attribute:
    """The kind of column that a header most likely names, or one without a name."""
    found = thesaurus().attributes_of(header_words(header)[:12], numeric)
    return found[0][0] if found and found[0][1] >= least_fit else Attribute("", ())


def header_words(header: str) -> list[str]:
    """The words of `Phone No.`, `phone_no` or `phoneNo`, in lower case. `kWh` is one."""
    spaced = re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.findall(r"[^\W_]+", spaced.lower())


def squash(header: str) -> str:
    """One form for `Price Range`, `price_range` and `pricerange`."""
    return "".join(header_words(header))


def is_verbatim(header: str) -> bool:
    """Whether cells are codes, contact details or prose: never quantities, never lists."""
    words = [word.rstrip("0123456789") for word in header_words(header)]
    told = listed("codes", "contacts", "prose").intersection(words)
    # A `summary_score`, a `street_parking_fee` and `mobile_data_gb` end in what they measure.
    if told and words[-1] not in told and words[-1] not in listed("references"):
        return not attribute_of(words[-1], True).measure
    return bool(told or _TOLD_IN_CHINESE.search(header))
