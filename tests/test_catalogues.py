"""Tables as their owners have them: shops' exports, and what `init` makes of each column."""

import csv
import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mossfw import DataError, Sheet, typed_rows
from mossfw.authoring.check import check_folder
from mossfw.authoring.create import create_folder
from mossfw.authoring.folder import load_folder
from mossfw.pipeline.registry import installed
from mossfw.sheets.columns import fitted

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Tags,Published,Option1 Name,Option1 Value,Option2 Name,\
Option2 Value,Variant Grams,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,\
Variant Compare At Price,Image Src,SEO Title,Status
kettle,Kettle,<p>Boils &amp; sings</p><ul><li>Steel</li></ul><style>p{}</style>,Hob,"tea, gift",\
true,Size,1 l,Color,Red,900,shopify,2,30.00,35.00,https://example.com/k.jpg,Buy kettles,active
kettle,,,,,,,2 l,,Red,1200,shopify,-1,24.50,,,,
kettle,,,,,,,2 l,,Blue,1200,shopify,3,24.50,,,,
kettle,,,,,,,,,,,,,,,https://example.com/k2.jpg,,
mug,Mug,,Kiln,tea,true,Title,Default Title,,,0,,0,8.00,10.00,,,active
cup,Cup,,Kiln,,true,color,Green,,,200,shopify,0,5.00,,,,active
pot,Pot,,Kiln,,false,Title,Default Title,,,500,shopify,1,20.00,,,,active
urn,Urn,,Kiln,,true,Title,Default Title,,,500,shopify,1,90.00,,,,draft
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Visibility in catalog,Date sale price ends,In stock?,Stock,\
Length (in),Sale price,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s)
1,variable,TEE,Tee,1,visible,,1,,20,,,"Clothes > Tops, Sale",,Size,"S, M\\, tall"
2,variation,TEE-S,Tee - S,1,visible,,0,0,,12,15,,id:1,Size,S
3,variation,TEE-M,Tee - M,1,visible,,1,4,,,18,,TEE,Size,"M\\, tall"
4,variation,TEE-X,Tee - X,0,visible,,1,9,,,1,,TEE,Size,X
5,simple,CAP,Cap,1,visible,2001-01-01,0,,8,5,9,Hats,,,
6,simple,BAG,Bag,-1,visible,,1,,,,30,Bags,,,
7,simple,PIN,Pin,1,hidden,,1,,,,2,Bags,,,
"""


@pytest.fixture
def init(tmp_path):
    """Makes a folder from a file's text or from columns, and returns what it then holds."""

    def run(table, name="table"):
        path = tmp_path / f"{name}.csv"
        with path.open("w", newline="", encoding="utf-8") as stream:
            if isinstance(table, str):
                stream.write(table)
            else:
                csv.writer(stream).writerows([list(table), *zip(*table.values(), strict=True)])
        create_folder(tmp_path / "d", str(path), None)
        corpus = load_folder(tmp_path / "d")
        return corpus.domain, corpus.tables[name]

    return run


def beside_names(header, cells):
    return {"name": [f"Row {chr(65 + n)}" for n in range(len(cells))], header: cells}


def by_label(domain, rows):
    return {slot.label: [row[slot.column] for row in rows] for slot in domain.slots}


def test_a_shopify_export_has_one_row_for_each_published_product(init):
    domain, rows = init(SHOPIFY, "export_1")
    assert by_label(domain, rows) == {
        "name": ["Kettle", "Mug", "Cup"],
        "description": ["Boils & sings. Steel", None, None],
        "brand": ["Hob", "Kiln", "Kiln"],
        "tags": [["tea", "gift"], ["tea"], None],
        "weight": [1200, None, 200],
        "stock": [5, None, 0],
        "price": [24.5, 8, 5],
        "highest price": [30, None, None],
        "original price": [None, 10, None],
        "on sale": ["yes", "yes", "no"],
        "size": [["1 l", "2 l"], None, None],
        "color": [["Red", "Blue"], None, ["Green"]],
        "picture": ["https://example.com/k.jpg", None, None],
        "link": ["/products/kettle", "/products/mug", "/products/cup"],
    }
    assert rows[0]["Image Src"] == "https://example.com/k.jpg"
    assert domain.tables[0].noun == "product"
    assert domain.slot["Variant Grams"].display == "{value} g"
    assert domain.slot["Variant Price"].display == "{value}"


def test_shopifys_newer_headers_read_alike(init):
    text = "Title,URL handle,Option1 name,Option1 value,Price,Inventory quantity\n"
    domain, rows = init(text + "Hat,hat,Size,S,9,1\n,hat,,M,9,2\nTie,tie,,,4,7\n")
    assert by_label(domain, rows) == {
        **{"name": ["Hat", "Tie"], "price": [9, 4], "stock": [3, 7], "size": [["S", "M"], None]},
        "link": ["/products/hat", "/products/tie"],
    }


def test_a_woocommerce_export_has_one_row_for_each_published_product(init):
    domain, rows = init(WOOCOMMERCE)
    assert by_label(domain, rows) == {
        "SKU": ["TEE", "CAP"],
        "name": ["Tee", "Cap"],
        "in stock": ["yes", "no"],
        "stock": [4, None],
        "length": [20, 8],
        "regular price": [15, 9],
        "price": [12, 9],
        "highest price": [18, None],
        "on sale": ["yes", "no"],
        "category": [["Clothes", "Tops", "Sale"], ["Hats"]],
        "size": [["S", "M, tall"], None],
        "link": ["/?p=1", "/?p=5"],
    }
    assert domain.slot["Length (in)"].display == "{value} inches"


def test_a_format_1_domain_over_an_export_opens(tmp_path):
    (tmp_path / "t.csv").write_text(SHOPIFY)
    kinds = {"Title": "name", "Handle": "choice", "Option1 Value": "choice"}
    kinds |= {"Variant Price": "number", "Body (HTML)": "text", "Published": "flag"}
    columns = "".join(f'[columns."{name}"]\nkind = "{kind}"\n' for name, kind in kinds.items())
    (tmp_path / "domain.toml").write_text(f'format = 1\n[tables.t]\nsource = "t.csv"\n{columns}')
    row = check_folder(tmp_path)[0].tables["t"][0]
    assert (row["Handle"], row["Option1 Value"]) == ("kettle", ["1 l", "2 l"])


def test_a_format_1_domain_keeps_the_cells_that_it_had(tmp_path):
    (tmp_path / "t.csv").write_text(
        "name,district,rating,fee\nA,28801,4 out of 5,$2\nB,28806,,Free\n"
    )
    columns = '[columns.district]\nkind = "number"\n[columns.rating]\n[columns.fee]'
    (tmp_path / "domain.toml").write_text(f'format = 1\n[tables.t]\nsource = "t.csv"\n{columns}')
    corpus, warnings = check_folder(tmp_path)
    first, second = corpus.tables["t"]
    assert (first["district"], first["rating"], second["fee"]) == (28801, "4 out of 5", "Free")
    assert not warnings


def test_an_option_outlives_its_last_product_in_a_live_table(init, tmp_path):
    domain, _ = init(SHOPIFY)
    lines = SHOPIFY.splitlines(keepends=True)
    (tmp_path / "d/table.csv").write_text("".join(x for x in lines if not x.startswith("kettle")))
    live = installed().open_table(str(tmp_path / "d/table.csv")).read()
    fitted(domain, {"table": live})
    assert [row["Size"] for row in live] == [None, None]
    with pytest.raises(DataError, match=r"unknown column .*'Size'"):
        load_folder(tmp_path / "d")


@pytest.mark.parametrize(
    ("header", "cells", "kind", "expected"),
    [
        ("born", ["3/2/2024", "12/25/23"], "date", ["2024-03-02", "2023-12-25"]),
        ("due", ["03.02.2024", "25.12.2023"], "date", ["2024-02-03", "2023-12-25"]),
        ("on", ["Sat, 9th March 2024", "Dec 1, 1997"], "date", ["2024-03-09", "1997-12-01"]),
        ("on", ["18-Feb-97", "1997-02-18 00:00:00.000"], "date", ["1997-02-18"] * 2),
        ("on", ["2024-03-09T19:30:00Z", "2024/3/9 7:30 PM"], "date", ["2024-03-09 19:30"] * 2),
        ("sold", ["Wed May 21 00:00:00 EDT 2008"], "date", ["2008-05-21"]),
        ("MLS#", ["1067259", "2211004"], "text", [1067259, 2211004]),
        ("calm", ["Yes", "No", "Unknown"], "flag", None),
        ("hours", ["Mon, Wed 8-4", "Fri 9-5"], "choice", None),
        ("date", ["20240309", "20231225"], "date", ["2024-03-09", "2023-12-25"]),
        ("starts", ["9am", "7:05 PM", "09:15:00"], "time", ["09:00", "19:05", "09:15"]),
        ("duration", ["3:45", "4:10"], "choice", None),
        ("version", ["1.2.10", "2.1.11"], "choice", None),
        ("duration", ["1h 30m", "45 min", "PT2H"], "number", [90, 45, 120]),
        ("runtime", ["1h 30m", "45m", "1h 50m", "2h"], "number", [90, 45, 110, 120]),
        ("price", ["1,299*", "~950", "Free"], "number", [1299, 950, 0]),
        ("price", ["$1.2M", "$850K", "$2M"], "number", [1.2, 0.85, 2]),
        ("rating", ["4.5 out of 5", "3 out of 5"], "number", [4.5, 3]),
        ("rate", ["$120/night", "$95/night"], "number", [120, 95]),
        ("year", ["2008.0", "1997.0"], "number", [2008, 1997]),
        ("stops", ["0", "1"], "number", [0, 1]),
        ("tour", ["3.5 hours, guided", "2 hours, self-guided"], "text", None),
        ("followers", ["5.3k", "1.2M", "870"], "number", [5300, 1200000, 870]),
        ("resolution", ["4K", "8K"], "choice", None),
        (
            "crew",
            ["a b, c d, e, f", "g, h, i j, k"],
            "choice",
            [["a b", "c d", "e", "f"], ["g", "h", "i j", "k"]],
        ),
        ("district", ["28801", "28806"], "choice", None),
        ("zip", ["02134", "10001"], "choice", None),
        ("ISBN13", ["9780000000002", "9780000000019"], "text", None),
        ("organic", ["Yes", ""], "flag", ["yes", "no"]),
        ("verified", ["t", "f", ""], "flag", ["yes", "no", None]),
        ("Indoor/Outdoor", ["I", "O"], "choice", ["Indoor", "Outdoor"]),
        ("cast", ["Al Bo, Cy Do, Jr.", "Ed Fa"], "choice", [["Al Bo", "Cy Do, Jr."], ["Ed Fa"]]),
        ("author", ["Austen, Jane", "Eliot, George"], "choice", None),
        ("sizes", ["S/M/L", "M"], "choice", [["S", "M", "L"], ["M"]]),
        ("sizes", ["6, 7, 8", "9"], "choice", [["6", "7", "8"], ["9"]]),
        ("aisle", ["Home > Lamps", "Toys"], "choice", [["Home", "Lamps"], ["Toys"]]),
        ("extras", ["['a', \"b's\"]", "[]"], "choice", [["a", "b's"], None]),
        ("extras", ['{TV,"Hot tub"}', "{}"], "choice", [["TV", "Hot tub"], None]),
        ("toppings", ["nuts (a, b), jam", "jam"], "choice", [["nuts (a, b)", "jam"], ["jam"]]),
        ("kind", ["Entire home/apt", "Private room"], "choice", None),
        ("city", ["Portland, OR", "Portland", "OR"], "choice", None),
        ("address", ["1 Elm St, Bath", "2 Oak Rd, Bath"], "text", None),
        ("pages", ["https://example.com/a/b", "https://example.com/b/a"], "text", None),
        ("about", ["<b>Hot</b> tea<br>To go", "a < b"], "text", ["Hot tea. To go", "a < b"]),
    ],
)
def test_kinds_and_cells(init, header, cells, kind, expected):
    domain, rows = init(beside_names(header, cells))
    assert (domain.slot[header].kind, [row[header] for row in rows]) == (kind, expected or cells)


@pytest.mark.parametrize(
    ("header", "cell", "label", "display"),
    [
        ("cost_usd", "4", "cost", "${value}"),
        ("Price (pounds)", "4", "price", "£{value}"),
        ("weight_pounds", "4", "weight", "{value} pounds"),
        ("Budget ($M)", "4", "budget", "${value} million"),
        ("Budget", "$4M", "budget", "${value} million"),
        ("Top speed (km/h)", "4", "top speed", "{value} km/h"),
        ("duration_min", "4", "duration", "{value} min"),
        ("age_min", "4", "minimum age", "{value}"),
        ("min_nights", "4", "minimum nights", "{value}"),
        ("price_per_kg", "4", "price per kg", "{value}"),
        ("$/sq ft", "4", "price per sq ft", "${value}"),
        ("Discount %", "4", "discount", "{value}%"),
        ("# of Rooms", "4", "number of rooms", "{value}"),
        ("review_count", "4", "number of reviews", "{value}"),
        ("fueltype", "gas", "fuel type", "{value}"),
        ("BrandName", "Hob", "brand", "{value}"),
        ("suburb", "28801", "ZIP code", "{value}"),
    ],
)
def test_labels_and_displays(init, header, cell, label, display):
    slot = init(beside_names(header, [cell, cell]))[0].slot[header]
    assert (slot.label, slot.display) == (label, display)


def test_back_office_columns_are_left_out_and_references_kept(init):
    def column(form):
        return [form.format(n, n * n % 7, 10 + n) for n in range(1, 9)]

    kept = {"Title": "Oak {0}", "Order No": "7{1}0{0}", "SKU": "K-{0}", "Price": "9{1}"}
    kept |= {"Glycemic index": "4{0}", "Maker": "Firm {1}"}
    kept |= {"Shot": "https://example.com/{0}.png"}
    others = {
        "id": "{0}",
        "owner_id": "9{1}0{0}",
        "Cost": "{1}",
        "lat": "5{0}.12",
        "Copy": "Firm {1}",
    }
    others |= {
        "updated_at": "2024-01-{2}",
        "Thumb": "https://example.com/s{0}.png",
        "slug": "a-{0}",
    }
    others |= {f"stars_{n}": f"{n}{{0}}" for n in range(1, 6)}
    domain, _ = init({name: column(form) for name, form in (kept | others).items()}, "orders")
    assert list(domain.slot) == list(kept)
    assert domain.slot["Order No"].kind == domain.slot["SKU"].kind == "text"


@pytest.mark.parametrize(
    ("file", "text", "name", "noun"),
    [
        ("usedbikes", "make,model\nA,X\nB,X\nC,Y\n", "model", "used bike"),
        ("t", "date,time,venue\n2024-01-02,9:00,Hall\n2024-01-03,9:30,Hall\n", "venue", "option"),
        ("flights_2024", "to,flight no\nRome,BA12\nOslo,BA34\n", "flight no", "flight"),
        ("export", "host_name,Course,fee\nAl,Yoga,1\nBo,Judo,2\n", "Course", "course"),
        ("doctors", "first_name,last_name\nAl,Bo\nCy,Do\n", "Full name", "doctor"),
        ("vets", "Vet First Name,Vet Surname\nAl,Bo\nCy,Do\n", "Full name", "vet"),
        (
            "firms",
            "Firm name,Boss first name,Boss surname\nX,Al,Bo\nZ,Cy,Do\n",
            "Firm name",
            "firm",
        ),
        ("data", "agent,address,beds\nAl,1 Elm St,2\nBo,2 Oak Rd,3\n", "address", "property"),
        ("cars", ",mpg,kind\nAlfa,21,a\nBeta,30,a\n", "name", "car"),
        (
            "homes_in_ohio",
            "type,where\n" + "".join(f"Villa,{n} Elm\n" for n in range(6)),
            "where",
            "home",
        ),
        ("gems", "id,cut\n" + "".join(f"{n},{'AB'[n % 2]}\n" for n in range(12)), "id", "gem"),
        ("knives-final", "Handle,Name\nOak,Chef\nAsh,Paring\n", "Name", "knife"),
    ],
)
def test_names_and_nouns(init, file, text, name, noun):
    domain, _ = init(text, file)
    assert (domain.name_slot[file].name, domain.tables[0].noun) == (name, noun)


def test_the_domain_has_the_last_word_on_a_column(init, tmp_path):
    table = {"name": ["A", "B"], "on": ["3/2/2024", "4/2/2024"], "tags": ["a, b", "b"]}
    assert init(table)[1][0] == {"name": "A", "on": "2024-02-03", "tags": ["a", "b"]}
    toml = (file := tmp_path / "d/domain.toml").read_text()
    file.write_text('date_order = "month-day"\n' + toml)
    assert load_folder(file).tables["table"][0]["on"] == "2024-03-02"
    file.write_text(toml.replace('"date"', '"text"').replace('"choice"', '"text"'))
    assert load_folder(file).tables["table"][0] == {"name": "A", "on": "3/2/2024", "tags": "a, b"}


def test_init_takes_several_tables_and_says_what_it_doubts(cli, tmp_path):
    (tmp_path / "fr").mkdir()
    (tmp_path / "hotels.csv").write_text("name,area,opened\nRitz,north,3/2/2024\nInn,south,\n")
    (tmp_path / "fr/hotels.csv").write_text("nom,quartier,prix\nLune,nord,1\nSoleil,sud,2\n")
    done = cli("init", "d", "--table", "hotels.csv", "--table", "fr/hotels.csv", cwd=tmp_path)
    said = " ".join(done.stderr.split())
    assert "table 2-hotels does not seem to be in English" in said
    assert "table hotels does not" not in said
    assert "no date in hotels.opened tells the day from the month" in said
    tables = check_folder(tmp_path / "d")[0].tables
    assert (tables["hotels"][0]["name"], tables["2-hotels"][0]["nom"]) == ("Ritz", "Lune")


@given(
    st.lists(st.dates(datetime.date(1980, 1, 1), datetime.date(2060, 1, 1)), max_size=4),
    st.sampled_from(["%m/%d/%Y", "%d/%m/%y", "%d.%m.%Y", "%d %b %Y", "%A, %B %d, %Y", "%Y/%m/%d"]),
)
def test_written_dates_read_back(days, form):
    days = [*days, datetime.date(2020, 1, 31)]
    rows = typed_rows(Sheet("t", ["on"], [(2, [day.strftime(form)]) for day in days]))
    assert [row["on"] for row in rows] == [day.isoformat() for day in days]


PIECES = ["<p>", "</p>", "<![", "[", "]", "{", "}", "'", ",", "/", " > ", "12", "0", ":", "h", "$"]


@given(
    st.sampled_from(["tags", "price", "date", "cast", "size (in)", "%", "()"]),
    st.lists(st.lists(st.sampled_from([*PIECES, " ", "may", "and "])).map("".join), max_size=4),
)
def test_any_cells_are_read(header, cells):
    rows = typed_rows(Sheet("t", [header], [(2, [cell]) for cell in cells]))
    assert len(rows) == len(cells)


def test_a_data_frames_index_with_the_header_0_is_no_column(init):
    domain, rows = init("0,name,price\n0,Kettle,30\n1,Mug,8\n2,Cup,5\n")
    assert by_label(domain, rows) == {"name": ["Kettle", "Mug", "Cup"], "price": [30, 8, 5]}


def test_cells_that_list_what_others_hold_alone_are_lists(init):
    lines = ["1", "5", "8", "14", "1, 5", "5, 8, 14", "1, 14", "8"]
    domain, rows = init(beside_names("line", lines))
    assert [row["line"] for row in rows][3:6] == [["14"], ["1", "5"], ["5", "8", "14"]]
    assert domain.slot["line"].kind == "choice"


def test_init_says_how_to_show_a_missing_currency(cli, tmp_path):
    (tmp_path / "bare.csv").write_text("name,price,seats\nAlder,12,4\nBirch,15,6\n")
    (tmp_path / "signed.csv").write_text("name,price\nCedar,$12\nDune,$15\n")
    done = cli("init", "d", "--table", "bare.csv", "--table", "signed.csv", cwd=tmp_path)
    assert done.stderr.count("has no currency") == 1
    assert "bare.price has no currency" in done.stderr
