"""The public names, which `mossfw` hands out."""

from mossfw.authoring.labels import stated_values
from mossfw.corpus.dialog import SPLITS, Act, Corpus, Dialog, DialogTurn
from mossfw.corpus.domain import ActionSpec, Domain, Row, Slot, TableSpec
from mossfw.corpus.table import Table, cell_items
from mossfw.corpus.values import DONTCARE, State, Value, is_value, normal
from mossfw.errors import (
    DataError,
    InputError,
    ModelError,
    MossError,
    PlanError,
    PluginError,
    UnavailableError,
    choices,
)
from mossfw.pipeline.declarations import (
    Action,
    Database,
    Decoder,
    DomainSource,
    Encoder,
    Field,
    Metric,
    Reader,
    Rule,
    TableSource,
)
from mossfw.pipeline.hooks import hookimpl
from mossfw.sheets.columns import typed_rows
from mossfw.sheets.documents import JSON_SUFFIXES, check_size, read_records
from mossfw.sheets.grid import MAX_ROWS, SHEET_SUFFIXES, Sheet, cell_text, read_sheet
from mossfw.sheets.headers import header_words, is_verbatim, squash
from mossfw.sheets.sources import fill_variables, is_url, passwords, replace_passwords, split_part
from mossfw.text.tokens import key, parse_number, tokenize

__all__ = [
    "DONTCARE",
    "JSON_SUFFIXES",
    "MAX_ROWS",
    "SHEET_SUFFIXES",
    "SPLITS",
    "Act",
    "Action",
    "ActionSpec",
    "Corpus",
    "DataError",
    "Database",
    "Decoder",
    "Dialog",
    "DialogTurn",
    "Domain",
    "DomainSource",
    "Encoder",
    "Field",
    "InputError",
    "Metric",
    "ModelError",
    "MossError",
    "PlanError",
    "PluginError",
    "Reader",
    "Row",
    "Rule",
    "Sheet",
    "Slot",
    "State",
    "Table",
    "TableSource",
    "TableSpec",
    "UnavailableError",
    "Value",
    "cell_items",
    "cell_text",
    "check_size",
    "choices",
    "fill_variables",
    "header_words",
    "hookimpl",
    "is_url",
    "is_value",
    "is_verbatim",
    "key",
    "normal",
    "parse_number",
    "passwords",
    "read_records",
    "read_sheet",
    "replace_passwords",
    "split_part",
    "squash",
    "stated_values",
    "tokenize",
    "typed_rows",
]
