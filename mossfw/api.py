"""The public names, which `mossfw` hands out."""

from mossfw.answers.rule import answer, answer_the_rest
from mossfw.authoring.labels import stated_values
from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Selection, Table
from mossfw.dialog.actions import advance_action
from mossfw.dialog.compose import word_act
from mossfw.dialog.grounding import ground
from mossfw.dialog.policy import choose_act, fix_act
from mossfw.dialog.query import look_up
from mossfw.dialog.scoring import (
    act_items,
    field_is_right,
    grounded,
    state_is_right,
    template_tokens,
)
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
from mossfw.linking.modules import link, track
from mossfw.pipeline.codecs import Codec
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
from mossfw.pipeline.frame import Found, Frame, Output, Proposal, Reply
from mossfw.pipeline.hooks import hookimpl
from mossfw.pipeline.replayed import (
    Replay,
    ReplayedTurn,
    bleu_counts,
    bleu_score,
    f1_counts,
    f1_score,
)
from mossfw.runtime.bot import Bot, load
from mossfw.runtime.conversation import Conversation, Turn
from mossfw.schema.dialog import SPLITS, Act, Corpus, Dialog, DialogTurn
from mossfw.schema.domain import ActionSpec, Domain, Row, Slot, TableSpec
from mossfw.schema.values import DONTCARE, State, Value, cell_items, is_value, normal
from mossfw.sheets.columns import typed_rows
from mossfw.sheets.documents import JSON_SUFFIXES, check_size, read_records
from mossfw.sheets.grid import (
    MAX_ROWS,
    SHEET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Sheet,
    cell_text,
    read_sheet,
)
from mossfw.sheets.headers import header_words, is_verbatim, squash
from mossfw.sheets.sources import fill_variables, is_url, passwords, replace_passwords, split_part
from mossfw.text.tokens import key, parse_number, tokenize

__all__ = [
    "DONTCARE",
    "JSON_SUFFIXES",
    "MAX_ROWS",
    "SHEET_SUFFIXES",
    "SPLITS",
    "WORKBOOK_SUFFIXES",
    "Act",
    "Action",
    "ActionSpec",
    "Bot",
    "Codec",
    "Conversation",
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
    "Found",
    "Frame",
    "InputError",
    "Knowledge",
    "Metric",
    "ModelError",
    "MossError",
    "Output",
    "PlanError",
    "PluginError",
    "Proposal",
    "Reader",
    "Replay",
    "ReplayedTurn",
    "Reply",
    "Row",
    "Rule",
    "Selection",
    "Sheet",
    "Slot",
    "State",
    "Table",
    "TableSource",
    "TableSpec",
    "Turn",
    "UnavailableError",
    "Value",
    "act_items",
    "advance_action",
    "answer",
    "answer_the_rest",
    "bleu_counts",
    "bleu_score",
    "cell_items",
    "cell_text",
    "check_size",
    "choices",
    "choose_act",
    "f1_counts",
    "f1_score",
    "field_is_right",
    "fill_variables",
    "fix_act",
    "ground",
    "grounded",
    "header_words",
    "hookimpl",
    "is_url",
    "is_value",
    "is_verbatim",
    "key",
    "link",
    "load",
    "look_up",
    "normal",
    "parse_number",
    "passwords",
    "read_records",
    "read_sheet",
    "replace_passwords",
    "split_part",
    "squash",
    "state_is_right",
    "stated_values",
    "template_tokens",
    "tokenize",
    "track",
    "typed_rows",
    "word_act",
]
