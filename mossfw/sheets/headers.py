"""What a column's name says about its cells."""

import re
import unicodedata

_CODES = {"id", "uuid", "guid", "sku", "isbn", "ean", "upc", "gtin", "barcode", "code", "ref"}
_CONTACTS = {"phone", "telephone", "tel", "mobile", "fax", "whatsapp", "contact", "email", "mail"}
_PLACES = {"address", "addr", "street", "postcode", "postal", "zip", "zipcode", "plz"}
_LINKS = {"url", "link", "website", "web", "homepage"}
_PROSE = {"description", "desc", "note", "notes", "summary", "introduction", "comment", "comments"}
_TOLD = _CODES | _CONTACTS | _PLACES | _LINKS | _PROSE | {"phonenumber", "details"}
_TOLD_IN_CHINESE = re.compile("电话|地址|邮编|网址|简介")


def header_words(header: str) -> list[str]:
    """The words of `Phone No.`, `phone_no` or `phoneNo`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.findall(r"[^\W_]+", spaced.lower())


def squash(header: str) -> str:
    """One form for `Price Range`, `price_range` and `pricerange`."""
    return "".join(header_words(header))


def is_verbatim(header: str) -> bool:
    """Whether cells are codes, contact details or prose: never quantities, never lists."""
    return not _TOLD.isdisjoint(header_words(header)) or bool(_TOLD_IN_CHINESE.search(header))
