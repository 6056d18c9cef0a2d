"""The public names, which `mossfw` hands out."""

from mossfw.corpus.dialog import Act, Corpus, Dialog, DialogTurn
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
from mossfw.text.tokens import key, parse_number, tokenize

__all__ = [
    "DONTCARE",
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
    "Slot",
    "State",
    "Table",
    "TableSource",
    "TableSpec",
    "UnavailableError",
    "Value",
    "cell_items",
    "hookimpl",
    "is_value",
    "key",
    "normal",
    "parse_number",
    "tokenize",
]
