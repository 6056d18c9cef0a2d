"""Tables in files, as people save them."""

import csv
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mossfw import DataError
from mossfw.pipeline.registry import installed

ROWS = [
    {"name": "Café Müller", "price": 1299.5, "phone": "0123"},
    {"name": "Zen", "price": 12, "phone": None},
]
GB = "{value} GB"
PLAIN = "name,price,phone\nCafé Müller,1299.5,0123\nZen,12,\n"


def opened(source):
    return installed().open_table(str(source))


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return opened(path).read()

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        "sep=;\nname;price;phone\nCafé Müller;1.299,50 €;0123\nZen;12 €;n/a\n",
        'name, price, phone\nCafé Müller, "$1,299.50", 0123\nZen, $12, -\n',
        "Price list\nExported,2024-01-02\n\n" + PLAIN + "\nTotal,1311.5,\n\nPrices may change\n",
        ",name,price,,phone\n0,Café Müller,1299.5,,'0123\n,,,,\n1,Zen,12\n",
        PLAIN.replace("phone\n", "phone\n,(kg),\n"),
        PLAIN.replace("Zen", "name,price,phone\nZen"),
    ],
)
def test_saved_forms_read_alike(read, content):
    assert read(content) == ROWS


@pytest.mark.parametrize("name", ["Fië Säbî-Fiçnîbü", "北京烤鸭店"])
def test_utf8_is_never_taken_for_another_encoding(read, name):
    assert read(PLAIN.replace("Zen", name))[1]["name"] == name


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("size", ["8 GB", "16GB", "n/a"], [8, 16, None]),
        ("size", ["512 GB", "1 TB"], [512, 1000]),
        ("price", ["1,299", "950"], [1299, 950]),
        ("price", ["1.299", "4,5"], [1299, 4.5]),
        ("weight", ["1.250", "2.125"], [1.25, 2.125]),
        ("price", ["1", "2", "3", "-4", "ask us"], [1, 2, 3, -4, "ask us"]),
        ("branch", ["0123", "1", "2", "3", "4"], ["0123", "1", "2", "3", "4"]),
        ("Phone No.", ["5551234", "5559876"], ["5551234", "5559876"]),
        ("floor", ["1st", "21st"], ["1st", "21st"]),
        ("wifi", ["TRUE", "False", ""], ["yes", "no", None]),
        ("vegan", ["x", ""], ["yes", "no"]),
        ("tags", ["spa, pool", "pool"], [["spa", "pool"], ["pool"]]),
        ("city", ["Portland, OR", "Salem, OR"], ["Portland, OR", "Salem, OR"]),
    ],
)
def test_columns_are_typed_whole(read, header, cells, expected):
    text = f"name,{header}\n" + "".join(f'row,"{cell}"\n' for cell in cells)
    assert [row[header] for row in read(text)] == expected


@pytest.mark.parametrize(
    ("header", "cells", "expected", "display"),
    [
        ("Weight (kg)", ["1.2", "900 g"], [1.2, 0.9], "{value} kg"),
        ("Weight（kg）", ["1.2", "900 g"], [1.2, 0.9], "{value} kg"),
        ("Storage (GB)", ["512", "1 TB", "2TB"], [512, 1000, 2000], "{value} GB"),
        ("Storage", ["512", "1 TB"], [512, "1 TB"], "{value}"),
        ("Storage", ["512", "1 TB", "2 TB"], ["512 (unit not given)", 1, 2], "{value} TB"),
        ("Storage", ["128 GB", "256 GB", "2 TB", "900 MB", "64"], [128, 256, 2000, 0.9, 64], GB),
        ("Storage", ["8 GB", "16 GB", "2 TB", "4"], [8, 16, 2000, "4 (unit not given)"], GB),
        ("Volume", ["500 ml", "330 ml", "75 cl"], [500, 330, 750], "{value} ml"),
        ("Width", ["10 cm", "20 cm", "12 in"], [10, 20, 30.48], "{value} cm"),
        ("Warranty", ["1 year", "2 years", "90 days"], [1, 2, 0.246407], "{value} years"),
        ("Memory", ["8 GB", "16 GB", "32"], [8, 16, 32], "{value} GB"),
        ("Price ($)", ["1249", "€900"], [1249, "€900"], "${value}"),
        ("Price", ["1249", "999", "€900"], [1249, 999, "€900"], "{value}"),
        ("Price", ["$1249", "USD 5", "€900"], [1249, 5, "€900"], "${value}"),
        ("Warranty", ["6 months", "1 year", "2 years"], [6, 12, 24], "{value} months"),
        ("Size", ["2 kg", "500 g", "1 l"], [2, 0.5, "1 l"], "{value} kg"),
    ],
)
def test_no_cell_takes_another_cells_unit(read, header, cells, expected, display):
    rows = read(f"name,{header}\n" + "".join(f"row,{cell}\n" for cell in cells))
    assert ([row[header] for row in rows], rows.displays.get(header)) == (expected, display)


@pytest.mark.parametrize("name", ["Luigi’s Oven", "£2 Shop", "€€€€", "Æblé – “Søn”", "Größe"])
def test_windows_1252_needs_no_option(read, name):
    assert read(f"name,price\n{name},1\n".encode("cp1252"))[0]["name"] == name


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Fage,1,plain\nSkyr,2,plain\nTotal,3,greek\n", ["Fage", "Skyr", "Total"]),
        ("Fage,1,4\nSkyr,2,5\nTotal,2.5,4\n", ["Fage", "Skyr", "Total"]),
        ("Fage,1,4\nSkyr,2,5\nTotal,3,9\n", ["Fage", "Skyr"]),
        ("Fage,1,a\nSkyr,2,b\nTotal,7,\n", ["Fage", "Skyr"]),
        ("STARTERS,,\nSoup,1,a\nMAINS,,\nPie,2,b\n", ["Soup", "Pie"]),
        ("Starters,,\nSoup,1,a\nMains,,\nPie,2,b\n", ["Soup", "Pie"]),
        ("Soup,1,a\nSubtotal,1,\n,,\nMains,,\nPie,2,b\n", ["Soup", "Pie"]),
        ("Soup,1,a\nStew,,\nPie,2,b\n", ["Soup", "Stew", "Pie"]),
    ],
)
def test_totals_and_headings_are_told_from_rows(read, text, names):
    assert [row["name"] for row in read("name,price,kind\n" + text)] == names


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "name,price\n서울식당,1\n".encode("cp949"), "line 2: .*--encoding"),
        ("t.csv", "name,price\nCafé,1\n".encode() + b"Th\xe9,2\n", "Save it as UTF-8"),
        ("t.csv", "name,phone,area\nA,0123,n\nB,0456,s\nC,07", "line 4: .*middle of a row"),
        ("t.csv", 'a,b,c\n1,x,"hi\n2,y,so\n3,z,12"\n', "line 2: a quote runs over"),
        pytest.param("t.json", '{"a":' * 900 + "1" + "}" * 900, "line 1: .*nested", id="deep"),
        ("t.csv", "name;price\nA;950\nB;1.299\n", r"line 3: '1.299' in column 'price'.* 1299"),
        ("t.csv", "name,price\nA,1\nB, Inc,2\n", "line 3: 3 cells under 2"),
        ("t.csv", 'name,price\n"A,1\nB,2\n', "line 2: .*Close the quote"),
        ("t.csv", "name,Name\nA,B\n", "line 1: two columns"),
        ("t.csv", "A,12\nB,13\n", "line 1: '12' is a value"),
        ("t.csv", "", "is empty"),
        ("t.xlsx", "", "is empty"),
        ("t.xlsx", "name,price\n", "not a readable workbook"),
        ("t.json", '[{"name": "A"},\n 3]', "line 2: a row must be an object"),
        ("t.json", '[{"name": "A"},\n{"name": "B"}', "line 2: not valid JSON"),
        ("t.json", '{"a": [{"x": 1}], "b": [{"x": 2}]}', "#TABLE. It has: a, b"),
        ("t.db", "not a database" * 20, "not a database"),
        ("t.pdf", "", "No database back end"),
    ],
)
def test_faults_name_their_place(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name)


def test_workbook_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Stock")
    for row in (["Price list"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)):
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert opened(path).read() == opened(f"{path}#Stock").read() == ROWS
    with pytest.raises(DataError, match=r"no sheet 'Other'. It has: Sheet, Stock"):
        opened(f"{path}#Other").read()


def test_json_rows_may_lack_columns(read):
    rows = [{"id": 7, "wifi": True, "tags": ["a", 2]}, {"id": 8}]
    expected = [
        {"id": "7", "wifi": "yes", "tags": ["a", "2"]},
        {"id": "8", "wifi": None, "tags": None},
    ]
    assert read(json.dumps(rows), "t.json") == expected
    assert read(json.dumps({"hotels": rows}), "t.json") == expected
    assert read("\n".join(map(json.dumps, rows)), "t.jsonl") == expected


def test_a_file_stamp_follows_the_file(tmp_path):
    (path := tmp_path / "t.csv").write_text(PLAIN, encoding="utf-8")
    table = opened(path)
    before = table.stamp()
    assert table.stamp() == before
    path.write_text(PLAIN + "New,1,\n", encoding="utf-8")
    assert table.stamp() != before
    assert table.read()[-1]["name"] == "New"


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("form", ["{}", "{}#odd; name", "sqlite:///{}#odd; name"])
def test_sqlite_is_live_from_any_thread(tmp_path, journal, form):
    path = tmp_path / "shop.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute(f"PRAGMA journal_mode={journal}")
        writer.execute('CREATE TABLE "odd; name" (name TEXT, "order" REAL, wifi BOOLEAN)')
        writer.execute("""INSERT INTO "odd; name" VALUES ('A', 2.0, 1)""")
        table = opened(form.format(path))
        before = table.stamp()
        assert table.read() == [{"name": "A", "order": 2, "wifi": "yes"}]
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(lambda _: table.stamp(), range(20))) == {before}
        writer.execute('UPDATE "odd; name" SET wifi = 0')
        assert table.stamp() != before
        assert table.read()[0]["wifi"] == "no"
    with pytest.raises(DataError, match=r"no table 'other'. Tables: odd; name"):
        opened(f"{path}#other").read()


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        opened(f"sqlite:///{tmp_path}/none.db#t")
    assert not list(tmp_path.iterdir())


@given(
    st.lists(st.tuples(st.text('ab,;"é北', max_size=6), st.integers(0, 10**8)), min_size=1),
    st.sampled_from([(",", ",", "."), (";", ".", ","), ("\t", " ", ",")]),
)
def test_what_a_spreadsheet_writes_reads_back(tmp_path_factory, rows, locale):
    separator, thousands, point = locale
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter=separator)
        writer.writerow(["name", "price"])
        for name, cents in rows:
            price = f"{cents / 100:,.2f}".translate({ord(","): thousands, ord("."): point})
            writer.writerow([f"Q{name}", price])
    assert opened(path).read() == [{"name": f"Q{n}", "price": cents / 100} for n, cents in rows]
