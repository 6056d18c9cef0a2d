"""A made-up shop, for benchmarks that need a large table that reads like a real one."""

import csv
import random
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

import openpyxl
import wordfreq

_KINDS = {
    "Kitchen": "kettle toaster blender saucepan skillet grater teapot colander whisk ladle",
    "Garden": "spade hose planter trowel rake sprinkler wheelbarrow trellis lantern hammock",
    "Outdoor": "tent backpack jacket stove compass flask headlamp tarp mat boots",
    "Lighting": "lamp pendant sconce chandelier bulb spotlight dimmer torch shade nightlight",
    "Furniture": "chair desk sofa stool bookcase wardrobe bench dresser cabinet ottoman",
    "Audio": "speaker headphones turntable amplifier microphone radio earbuds soundbar mixer tuner",
    "Bath": "towel mirror robe showerhead hamper curtain dispenser scale sponge rail",
    "Office": "notebook stapler pen binder shredder planner printer tray easel calculator",
}
_QUALITIES = (
    "waterproof compact lightweight foldable cordless insulated adjustable portable handmade "
    "recycled rechargeable stackable washable ergonomic vintage quiet magnetic reversible"
)
_MATERIALS = "steel oak bamboo cotton ceramic copper wool glass leather aluminium linen"
_COLOURS = "Black White Grey Red Blue Green Yellow Navy Orange Brown Cream Teal"
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_SIZES = ("S", "M", "L")
_VOCABULARY, _BRANDS = 30_000, 400


def _zipf(count: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(1, count + 1)))


def products(count: int) -> list[dict[str, Any]]:
    """The first rows are the same whatever the count. Brands and words follow Zipf's law."""
    rng = random.Random(0)
    words = [word for word in wordfreq.top_n_list("en", _VOCABULARY) if word.isalpha()]
    brands = ["".join(rng.choices(_SYLLABLES, k=3)).title() for _ in range(_BRANDS)]
    of_words, of_brands, rows = _zipf(len(words)), _zipf(len(brands)), []
    for _ in range(count):
        category = rng.choice(list(_KINDS))
        kind, material = rng.choice(_KINDS[category].split()), rng.choice(_MATERIALS.split())
        (brand,) = rng.choices(brands, cum_weights=of_brands)
        tags = rng.sample(_QUALITIES.split(), 3)
        line = "".join(rng.choices(_SYLLABLES, k=2))
        prose = " ".join(rng.choices(words, cum_weights=of_words, k=rng.randint(12, 40)))
        rows.append(
            {
                "Name": f"{brand} {line} {material} {kind} {rng.randint(2, 90) * 10}".title(),
                "Brand": brand,
                "Category": category,
                "Colour": rng.choice(_COLOURS.split()),
                "Price": f"${rng.lognormvariate(3.8, 0.9):.2f}",
                "Rating": round(rng.uniform(2.5, 5), 1),
                "In stock": "yes" if rng.random() < 0.8 else "no",
                "Tags": "; ".join(tags[: rng.randint(1, 3)]),
                "Description": f"A {tags[-1]} {kind} in {material}. {prose.capitalize()}.",
            }
        )
    return rows


def keyword_searches(rows: list[dict[str, Any]], count: int) -> list[str]:
    """Each asks for words of one row's name or description, so that it finds something."""
    rng, searches = random.Random(1), dict[str, None]()
    while len(searches) < count:
        row = rng.choice(rows)
        *_, material, kind, _ = row["Name"].lower().split()
        words = row["Description"].lower().replace(".", "").split()
        word = rng.choice([word for word in words if len(word) > 4] or words)
        wordings = (
            f"do you have a {words[1]} {kind}?",
            f"I'm looking for a {material} {kind} under ${rng.randint(5, 30) * 10}",
            f"anything that mentions {word}?",
            f"{kind} with {word}",
            f"{row['Brand']} {kind}",
        )
        searches[rng.choice(wordings)] = None
    return list(searches)


def write_csv(file: Path, rows: Iterable[Mapping[str, Any]]) -> Path:
    first, *rest = rows
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(first))
        writer.writeheader()
        writer.writerows([first, *rest])
    return file


def write_workbook(file: Path, rows: list[dict[str, Any]]) -> Path:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in (rows[0], *(row.values() for row in rows)):
        sheet.append(list(cells))
    book.save(file)
    return file


def write_sqlite(file: Path, rows: list[dict[str, Any]]) -> Path:
    columns, marks = ", ".join(f'"{name}"' for name in rows[0]), ", ".join("?" * len(rows[0]))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS products ({columns})")
        database.execute("DELETE FROM products")
        database.executemany(
            f"INSERT INTO products VALUES ({marks})", ([*r.values()] for r in rows)
        )
    return file


def write_shopify(file: Path, rows: list[dict[str, Any]]) -> Path:
    """Each product has a line for each of its sizes."""
    lines = []
    for number, row in enumerate(rows):
        own = {"Title": row["Name"], "Body (HTML)": f"<p>{row['Description']}</p>"}
        own |= {"Vendor": row["Brand"], "Type": row["Category"], "Published": "true"}
        own |= {"Tags": row["Tags"].replace(";", ","), "Option1 Name": "Size", "Status": "active"}
        for size in _SIZES:
            variant = {"Option1 Value": size, "Variant Price": row["Price"][1:]}
            variant |= {"Variant Inventory Tracker": "shopify", "Variant Inventory Qty": number % 7}
            shared = own if size == _SIZES[0] else dict.fromkeys(own, "")
            lines.append({"Handle": f"product-{number}"} | shared | variant)
    return write_csv(file, lines)


def write_woocommerce(file: Path, rows: list[dict[str, Any]]) -> Path:
    """Each product has a line, and so has each of its sizes."""
    lines: list[dict[str, Any]] = []
    for number, row in enumerate(rows):
        product = {
            "ID": len(lines) + 1,
            "Type": "variable",
            "SKU": f"P{number}",
            "Name": row["Name"],
        }
        product |= {"Published": 1, "Visibility in catalog": "visible", "In stock?": 1}
        product |= {"Description": row["Description"], "Regular price": "", "Parent": ""}
        product |= {"Categories": row["Category"], "Tags": row["Tags"].replace(";", ",")}
        product |= {"Attribute 1 name": "Size", "Attribute 1 value(s)": ", ".join(_SIZES)}
        lines.append(product)
        for size in _SIZES:
            variant = {"ID": len(lines) + 1, "Type": "variation", "SKU": f"P{number}-{size}"}
            variant |= {"Regular price": row["Price"][1:], "Parent": f"P{number}"}
            variant |= {
                "Attribute 1 value(s)": size,
                "Description": "",
                "Categories": "",
                "Tags": "",
            }
            lines.append(product | variant)
    return write_csv(file, lines)
