"""Shopify and WooCommerce exports, which have a line for each variant, as one row per product."""

import datetime
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from attrs import define, evolve

from mossfw.sheets.grid import Sheet, cell_text, skipped
from mossfw.sheets.headers import squash
from mossfw.sheets.numbers import parse_amount

# The columns that customers see: each label, with the squashed headers that exports give it.
_SHOPIFY = {
    "name": "title",
    "description": "bodyhtml description",
    "brand": "vendor",
    "type": "type customproducttype",
    "category": "productcategory standardizedproducttype",
    "tags": "tags",
    "SKU": "variantsku sku",
    "weight": "variantgrams weightvaluegrams",
    "stock": "variantinventoryqty inventoryquantity",
    "price": "variantprice price",
    "original price": "variantcompareatprice compareatprice",
    "gender": "googleshoppinggender",
    "age group": "googleshoppingagegroup",
    "condition": "googleshoppingcondition",
}
_WOOCOMMERCE = {
    "name": "name",
    "SKU": "sku",
    "summary": "shortdescription",
    "description": "description",
    "in stock": "instock",
    "stock": "stock",
    **{size: rf"{size}\w{{0,3}}" for size in ("weight", "length", "width", "height")},
    "regular price": "regularprice",
    "category": "categories",
    "tags": "tags",
    "brand": "brands?",
}
_WOOCOMMERCE_TYPES = re.compile(r"simple|variable|variation|grouped|external")
_METAFIELD = re.compile(r"(.+) \(product\.metafields\.(?!shopify--|mm-google|global\.).+\)")
_BETWEEN_ITEMS = re.compile(r"(?<!\\),| > ")
_HIGHEST, _ON_SALE = "Highest price", "On sale"
_FOR_CARDS = ("Picture", "Link")
"""Columns that are worked out. An export lacks the shop's address, so a link may be a path."""

_Record = dict[str, Any]
"""A line's cells by squashed header."""


@define
class _Product:
    line: int
    cells: _Record
    options: list[tuple[str, list[str]]]
    prices: list[Any]
    published: bool


def as_products(sheet: Sheet) -> Sheet:
    """A shop's export with one line for each published product. Any other sheet is unchanged.

    Every column of the export is kept, so a domain may list any of them.
    """
    header = {squash(name): name for name in sheet.header}
    has = header.keys()
    squashed = list(map(squash, sheet.header))
    records = ((number, dict(zip(squashed, cells, strict=True))) for number, cells in sheet.lines)
    if has & {"handle", "urlhandle"} and "title" in has and has & {"variantprice", "option1value"}:
        known = _labelled(_SHOPIFY, header)
        products = list(_shopify(records, known))
    elif has >= {"type", "name", "regularprice"} and all(
        _WOOCOMMERCE_TYPES.search(cell_text(cells[sheet.header.index(header["type"])]))
        for _, cells in sheet.lines[:1]
    ):
        known = _labelled(_WOOCOMMERCE, header)
        products = list(_woocommerce(records))
    else:
        return sheet
    labels = {header[column]: label for label, column in known.items()}
    labels |= {header.setdefault(known.get("price", "price"), "Price"): "price"}
    added = (_HIGHEST, _ON_SALE, *_FOR_CARDS)
    labels |= {header.setdefault(squash(name), name): name.lower() for name in added}
    options: dict[str, str] = {}
    for product in products:
        if prices := sorted(filter(_is_amount, product.prices), key=_amount):
            product.cells[known.get("price", "price")] = prices[0]
            if _amount(prices[-1]) > _amount(prices[0]):
                product.cells[squash(_HIGHEST)] = prices[-1]
        for name, values in product.options if product.published else ():
            if squash(name) not in options:
                shown = f"{name} option" if squash(name) in header else name
                options[squash(name)] = squash(shown)
                labels[header.setdefault(squash(shown), shown)] = shown.lower()
            product.cells[options[squash(name)]] = values
    for name in sheet.header:
        if (field := _METAFIELD.fullmatch(name)) and field[1].lower() not in labels.values():
            labels[name] = field[1].lower()
    hidden = [(p.line, [p.cells.get(known["name"]) or "?"]) for p in products if not p.published]
    grams = {header[column]: "g" for column in known.values() if column.endswith("grams")}
    return evolve(
        sheet,
        header=list(header.values()),
        lines=[(p.line, list(map(p.cells.get, header))) for p in products if p.published],
        units=sheet.units | grams,
        notes=(*sheet.notes, *skipped("unpublished", hidden)),
        labels=labels,
    )


def _labelled(wanted: dict[str, str], header: dict[str, str]) -> dict[str, str]:
    """The squashed header of each label that the export has."""
    return {
        label: column
        for label, patterns in wanted.items()
        for column in reversed(header)
        if re.fullmatch(patterns.replace(" ", "|"), column)
    }


def _text(record: _Record, *columns: str) -> str:
    for column in columns:
        if (cell := record.get(column)) is not None and (text := cell_text(cell)):
            return text
    return ""


def _amount(cell: Any) -> float:
    return _amount_in(cell_text(cell))


@lru_cache(maxsize=10_000)
def _amount_in(text: str) -> float:
    amount = parse_amount(text.lstrip("'"))
    return amount.value(".") if amount else math.inf


def _is_amount(cell: Any) -> bool:
    return _amount(cell) < math.inf


def _on_sale(variants: Iterator[tuple[Any, Any]]) -> str:
    """Whether any variant's price is below its usual one."""
    return "yes" if any(_amount(now) < _amount(was) < math.inf for now, was in variants) else "no"


def _distinct(records: list[_Record], column: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (_text(record, column) for record in records))))


def _merged(records: list[_Record]) -> _Record:
    """Each column's first cell that is not empty."""
    return {c: cell for r in reversed(records) for c, cell in r.items() if cell not in ("", None)}


def _prices(variant: _Record) -> _Record:
    return {column: cell for column, cell in variant.items() if column.endswith("price")}


def _items(text: str) -> list[str]:
    """The items of `a, b > c`. WooCommerce writes a comma inside one as `\\,`."""
    parts = [part.replace("\\,", ",").strip() for part in _BETWEEN_ITEMS.split(text)]
    return list(dict.fromkeys(filter(None, parts)))


def _total(records: list[_Record], column: str) -> float | None:
    """An oversold variant takes nothing from the others' stock."""
    counts = [max(0, _amount(r[column])) for r in records if _is_amount(r.get(column))]
    return sum(counts) if counts else None


def _shopify(records: Iterator[tuple[int, _Record]], known: dict[str, str]) -> Iterator[_Product]:
    """A product's lines share a handle. The first has the product, and some only a picture."""
    groups: dict[object, tuple[int, list[_Record]]] = {}
    for line, record in records:
        handle = _text(record, "handle", "urlhandle") or line
        groups.setdefault(handle, (line, []))[1].append(record)
    price, stock, weight = (known.get(label, label) for label in ("price", "stock", "weight"))
    for line, own in groups.values():
        cheapest = sorted(own, key=lambda record: _amount(record.get(price)))
        cells = _merged(cheapest) | _prices(cheapest[0])
        cells |= {c: own[0][c] for c in ("imagesrc", "productimageurl") if own[0].get(c)}
        pictures = ("imagesrc", "productimageurl", "variantimage", "variantimageurl")
        cells["picture"] = _text(cells, *pictures) or None
        if handle := _text(cells, "handle", "urlhandle"):
            cells["link"] = f"/products/{quote(handle)}"
        options = []
        for number in "123":
            name, values = _text(cells, f"option{number}name"), f"option{number}value"
            cells[values] = [v for v in _distinct(own, values) if v != "Default Title"]
            options += [(name, cells[values])] if name and cells[values] else []
        trackers = own[0].keys() & {"variantinventorytracker", "inventorytracker"}
        # A shop exports 0 for the stock that it does not count, and for a weight not given.
        cells[stock] = _total(own, stock)
        cells[stock] = cells[stock] or (None if trackers and not _text(cells, *trackers) else 0)
        cells[stock] = cells[stock] if _distinct(own, stock) else None
        cells[weight] = cells.get(weight) if _amount(cells.get(weight)) else None
        was = known.get("original price", "")
        cells[squash(_ON_SALE)] = was and _on_sale((r.get(price), r.get(was)) for r in own)
        cells["tags"] = _items(_text(cells, "tags"))
        if len(codes := _distinct(own, known.get("SKU", ""))) > 1:
            cells[known["SKU"]] = [code.lstrip("'") for code in codes]
        published = _text(cells, "published", "publishedononlinestore").lower() != "false"
        published &= _text(cells, "status").lower() in ("", "active")
        yield _Product(line, cells, options, [record.get(price) for record in own], published)


def _woocommerce(records: Iterator[tuple[int, _Record]]) -> Iterator[_Product]:
    """A variation names its parent, and a grouped product its members, by SKU or as `id:7`."""
    lines = list(records)
    named = {name: record for _, record in lines for name in _references(record)}
    columns = lines[0][1] if lines else ()
    numbers = [m[1] for column in columns if (m := re.fullmatch(r"attribute(\d+)name", column))]
    variations: dict[int, list[_Record]] = {}
    for _, record in lines:
        if "variation" in _text(record, "type") and _is_published(record):
            variations.setdefault(id(named.get(_text(record, "parent"))), []).append(record)
    for line, record in lines:
        is_variation = "variation" in _text(record, "type")
        if is_variation and _text(record, "parent") in named:
            continue
        own = sorted(variations.get(id(record), []), key=lambda r: _amount(_price(r)))
        members = [
            named[name] for name in _items(_text(record, "groupedproducts")) if name in named
        ]
        cells = _merged([record]) | _prices(own[0] if own else record)
        if own:
            cells["stock"] = cells.get("stock", _total(own, "stock"))
        if stocked := _distinct(own or [record], "instock"):
            cells["instock"] = "yes" if {"1", "True"}.intersection(stocked) else "no"
        for column in ("categories", "tags", "brands"):
            cells[column] = _items(_text(cells, column))
        for column in ("description", "shortdescription"):
            cells[column] = _text(cells, column).replace("\\n", " ")
        cells["picture"] = re.split(r",\s*(?=https?://)", _text(cells, "images"))[0] or None
        page = _text(cells, "id") and f"/?p={quote(_text(cells, 'id'))}"
        cells["link"] = _text(cells, "externalurl") or page or None
        sold = own or members or [record]
        options = [
            (name, _items(_text(record, f"attribute{number}values")))
            for number in numbers
            if (name := _text(record, f"attribute{number}name"))
        ]
        prices = [_price(each) for each in sold]
        cells[squash(_ON_SALE)] = _on_sale((_price(r), r.get("regularprice")) for r in sold)
        yield _Product(line, cells, options, prices, _is_published(record) and not is_variation)


def _references(record: _Record) -> list[str]:
    names = (_text(record, "sku"), _text(record, "id") and f"id:{_text(record, 'id')}")
    return list(filter(None, names))


def _is_published(record: _Record) -> bool:
    visible = _text(record, "visibilityincatalog", "visibilityincatalogue") != "hidden"
    return visible and _text(record, "published").lower() in ("", "1", "true")


def _price(record: _Record) -> str:
    """The sale price if today is within its dates, else the regular one."""
    if not (sale := _text(record, "saleprice")):
        return _text(record, "regularprice")
    today = datetime.date.today().isoformat()
    starts, ends = (
        _text(record, f"datesaleprice{end}")[:10] or today for end in ("starts", "ends")
    )
    return sale if starts <= today <= ends else _text(record, "regularprice")
