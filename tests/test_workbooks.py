"""Workbooks are read as their owner sees them."""

import datetime
import zipfile

import openpyxl
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from mossfw import DataError
from mossfw.authoring.create import create_folder
from mossfw.authoring.folder import load_folder
from mossfw.pipeline.registry import installed

HEADER = ["Name", "Area", "Price", "Discount", "Zip", "Cost"]
CELLS = [["A", "north", 12.5, 0.15, 2134, 3], ["B", None, 1.125, 0.07, 90210, 4]]
GONE = ["C", "south", 1, 0.5, 10001, 5]
FORMATS = ["General", "General", "[$£-809]#,##0.00#", "0%", "00000", "General"]
SEEN = [
    {"Name": "A", "Area": "north", "Price": 12.5, "Discount": 15, "Zip": "02134"},
    {"Name": "B", "Area": "north", "Price": 1.125, "Discount": 7, "Zip": "90210"},
]


def read(path):
    return installed().open_table(str(path)).read()


def sheet_of(*rows):
    sheet = openpyxl.Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def write_xlsx(path):
    sheet = sheet_of(HEADER, *CELLS, GONE)
    for row in sheet.iter_rows(min_row=2):
        for cell, code in zip(row, FORMATS, strict=True):
            cell.number_format = code
    sheet.merge_cells("B2:B3")
    sheet.column_dimensions["F"].hidden = sheet.row_dimensions[4].hidden = True
    sheet.parent.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Stock", cell_overwrite_ok=True)
    for y, row in enumerate([HEADER, *CELLS, GONE]):
        for x, cell in enumerate(row):
            sheet.write(y, x, cell, xlwt.easyxf(num_format_str=FORMATS[x]))
    sheet.write_merge(1, 2, 1, 1, "north")
    sheet.col(5).hidden = sheet.row(3).hidden = True
    book.save(path)


def write_ods(path):
    def cell(text, value=None, more=""):
        kind = '"string"' if value is None else f'"float" o:value="{value}"'
        return f"<t:table-cell o:value-type={kind} {more}><x:p>{text}</x:p></t:table-cell>"

    rows = [
        map(cell, HEADER),
        [cell("A"), cell("north", more='t:number-rows-spanned="2"'), cell("£12.50", 12.5)],
        [cell("B"), "<t:covered-table-cell/>", cell("£1.125", 1.125)],
    ]
    rows[1] += [cell("15%", 0.15), cell("02134", 2134), cell("3", 3)]
    rows[2] += [cell("7%", 0.07), cell("90210", 90210), cell("4", 4)]
    names = {"o": "office", "t": "table", "x": "text"}.items()
    spaces = (f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for p, n in names)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "content.xml",
            f'<o:document-content {" ".join(spaces)}><t:table t:name="Stock">'
            '<t:table-column t:number-columns-repeated="5"/>'
            '<t:table-column t:visibility="collapse"/>'
            + "".join(f"<t:table-row>{''.join(row)}</t:table-row>" for row in rows)
            + f'<t:table-row t:visibility="collapse">{cell("C") * 6}</t:table-row>'
            '<t:table-row t:number-rows-repeated="1048000">'
            '<t:table-cell t:number-columns-repeated="16384"/></t:table-row>'
            "</t:table></o:document-content>",
        )


@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_ods])
def test_formats_merges_and_hidden_cells(tmp_path, write):
    write(path := tmp_path / write.__name__.replace("_", "."))
    rows = read(path)
    assert rows == SEEN
    assert (rows.displays["Price"], rows.displays["Discount"]) == ("£{value}", "{value}%")


def test_a_hidden_column_is_used_only_if_the_domain_lists_it(tmp_path):
    write_xlsx(path := tmp_path / "t.xlsx")
    assert "Cost" not in create_folder(tmp_path / "d", str(path), None).corpus.domain.slot
    with (tmp_path / "d/domain.toml").open("a") as toml:
        toml.write('[columns.Cost]\nkind = "number"\n')
    assert [row["Cost"] for row in load_folder(tmp_path / "d").tables["t"]] == [3, 4]


@pytest.mark.parametrize(
    ("value", "code", "expected", "display"),
    [
        (1299.499, '#,##0.00\\ "€"', 1299.5, "{value} €"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', -5, "${value}"),
        (0.075, "0.0%", 7.5, "{value}%"),
        (2.5, 'General" kg"', 2.5, "{value} kg"),
        (1234567, "#,##0", 1234567, "{value}"),
        (12345.678, "0.00E+00", 12345.678, "{value}"),
        (6175550123, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(617) 555-0123", None),
        (0, '"Yes";"Yes";"No"', "no", None),
        (datetime.date(2026, 3, 4), "d mmm yyyy", "2026-03-04", None),
    ],
)
def test_number_formats(tmp_path, value, code, expected, display):
    sheet = sheet_of(["name", "x"], ["A", value])
    sheet["B2"].number_format = code
    sheet.parent.save(path := tmp_path / "t.xlsx")
    rows = read(path)
    assert (rows[0]["x"], rows.displays.get("x")) == (expected, display)


@given(st.integers(-(10**9), 10**9), st.sampled_from(['"$"#,##0.00', "0.00 [$€-407]", "0.000"]))
def test_any_price_reads_back(tmp_path_factory, cents, code):
    sheet = sheet_of(["name", "price"], ["A", cents / 100])
    sheet["B2"].number_format = code
    sheet.parent.save(path := tmp_path_factory.getbasetemp() / "price.xlsx")
    assert read(path)[0]["price"] == cents / 100


def test_a_filter_removes_no_row_and_a_wide_cell_is_a_heading(tmp_path):
    sheet = sheet_of(["Menu"], ["name", "price"], ["Soup", 1], ["Mains"], ["Pie", 2])
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("A4:B4")
    sheet.auto_filter.ref = "A2:B5"
    sheet.auto_filter.add_filter_column(0, ["Soup"])
    sheet.row_dimensions[5].hidden = True
    sheet.parent.save(path := tmp_path / "t.xlsx")
    assert read(path) == [{"name": "Soup", "price": 1}, {"name": "Pie", "price": 2}]


def test_a_stray_cell_in_the_far_corner_is_ignored(tmp_path):
    sheet = sheet_of(["name", "price"], ["A", 1], ["B", 2])
    sheet["XFD5000"] = sheet["XFC2"] = "x"
    sheet.parent.save(path := tmp_path / "t.xlsx")
    assert read(path) == [{"name": "A", "price": 1}, {"name": "B", "price": 2}]


def test_a_workbook_that_unpacks_to_far_more_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 20 * 2**20)
    with pytest.raises(DataError, match="unpacks to 20 MiB"):
        read(path)
