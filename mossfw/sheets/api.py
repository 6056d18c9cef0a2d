"""The public names for reading tables, which `mossfw` hands out. `as` marks a re-export."""

from mossfw.sheets.columns import typed_rows as typed_rows
from mossfw.sheets.documents import JSON_SUFFIXES as JSON_SUFFIXES
from mossfw.sheets.documents import check_size as check_size
from mossfw.sheets.documents import read_records as read_records
from mossfw.sheets.grid import MAX_ROWS as MAX_ROWS
from mossfw.sheets.grid import SHEET_SUFFIXES as SHEET_SUFFIXES
from mossfw.sheets.grid import WORKBOOK_SUFFIXES as WORKBOOK_SUFFIXES
from mossfw.sheets.grid import Sheet as Sheet
from mossfw.sheets.grid import cell_text as cell_text
from mossfw.sheets.grid import read_sheet as read_sheet
from mossfw.sheets.headers import header_words as header_words
from mossfw.sheets.headers import squash as squash
from mossfw.sheets.sources import fill_variables as fill_variables
from mossfw.sheets.sources import is_url as is_url
from mossfw.sheets.sources import passwords as passwords
from mossfw.sheets.sources import replace_passwords as replace_passwords
from mossfw.sheets.sources import split_part as split_part
