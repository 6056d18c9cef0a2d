"""A domain: the slots, tables and actions that a bot talks about. Plain data, stored in models."""

from functools import cached_property
from typing import Any, Literal

from attrs import Factory, field, frozen

Row = dict[str, Any]
"""One table row. A cell is a string, a number, a list of strings or None."""

Kind = Literal["choice", "name", "number", "flag", "text", "date", "time", "count"]


@frozen
class Slot:
    """A column of a table, or a value that the bot only collects.

    Kinds: a `choice` takes one of some values, and its cells may be lists of them; the `name`
    identifies a row; a `number` takes bounds; a `flag` is "yes" or "no"; `text` is prose, a contact
    detail or a code; `date`, `time` and `count` reach actions parsed. A column's dates are
    `YYYY-MM-DD`, with ` HH:MM` if they have a time, and its times are `HH:MM`.
    """

    name: str
    """The key in the state: the column's name, or `table.column` with several tables."""
    kind: Kind = "choice"
    table: str | None = None
    column: str = Factory(lambda self: self.name.removeprefix(f"{self.table}."), takes_self=True)
    searchable: bool = Factory(lambda self: self.kind not in ("name", "text"), takes_self=True)
    """Whether the state may hold it. Any column can be asked for."""
    open: bool = True
    """Whether a value that is not known may be copied from what the user said."""
    values: tuple[str, ...] = ()
    """Known values besides the table's."""
    synonyms: dict[str, tuple[str, ...]] = field(factory=dict)
    """Other ways to say a value, by value."""
    words: tuple[str, ...] = ()
    """What people call the slot. Replies use the first."""
    phrasings: tuple[str, ...] = ()
    """Ways to state a wish after the table's noun, such as "made by {value}"."""
    questions: tuple[str, ...] = ()
    """Ways to ask for the slot, such as "who makes it"."""
    display: str = "{value}"
    """How replies show a value, such as "${value}" or "{value} kg"."""
    title_case: bool = False
    """Whether replies capitalise lower-case values. Names always are."""

    @property
    def label(self) -> str:
        return self.words[0] if self.words else self.column.replace("_", " ").lower()

    @property
    def token(self) -> str:
        return f"[{self.name}]"


@frozen
class TableSpec:
    name: str
    noun: str = "option"
    plural: str = Factory(lambda self: self.noun + "s", takes_self=True)
    url: str = ""
    """A database URL that is opened at run time. Without one, models hold a snapshot."""
    encoding: str = ""
    """The code page of a text file that is not Unicode."""


@frozen
class RecordSpec:
    """A table of people's records, such as orders. It is kept apart from the domain's tables and
    slots, so that nothing which searches, trains or exports ever sees it."""

    name: str
    key: str
    """The column by which alone a record is reached. Several rows may share a key."""
    noun: str = "record"
    plural: str = Factory(lambda self: self.noun + "s", takes_self=True)
    verify: str = ""
    """A second column that the user must give."""
    owner: str = ""
    """The column that must hold the conversation's `user`."""
    personal: tuple[str, ...] = ()
    """The columns that are told only if there is a `verify` or an `owner`."""
    source: str = ""
    """The absolute path or the URL that is read at run time."""
    encoding: str = ""
    columns: tuple[Slot, ...] = ()

    @property
    def is_guarded(self) -> bool:
        return bool(self.verify or self.owner)

    @property
    def told(self) -> list[Slot]:
        """The columns that a user who has reached a record may hear."""
        return [s for s in self.columns if self.is_guarded or s.column not in self.personal]

    @property
    def headers(self) -> list[str]:
        """Every column that is read."""
        named = (self.key, self.verify, self.owner, *(slot.column for slot in self.told))
        return list(dict.fromkeys(filter(None, named)))

    def column(self, header: str) -> Slot:
        """A column's description. The key and the second factor need not be listed."""
        return next((s for s in self.columns if s.column == header), Slot(header, "text"))


@frozen
class ActionSpec:
    """Something the bot can do: a call to its `url`, or a plugin's `Action` of the same name."""

    name: str
    slots: tuple[str, ...]
    """Required slots. A table's column that the state lacks comes from the row spoken of."""
    label: str = Factory(lambda self: self.name.replace("_", " "), takes_self=True)
    """Completes "Shall I ...?", such as "book a table"."""
    phrasings: tuple[str, ...] = ()
    """Ways to ask for it that complete "I want to ..."."""
    defaults: dict[str, str] = field(factory=dict)
    confirm: bool = True
    """Only an action that changes nothing should run without a yes."""
    timeout: float = 10.0
    url: str = ""
    """Where the arguments are posted as JSON. It and the headers may hold `${VARIABLE}`."""
    headers: dict[str, str] = field(factory=dict)
    record: str = ""
    """The table of records on one of which it acts, once the user has been granted that one."""
    record_columns: tuple[str, ...] = ()
    """The record's cells that it gets, besides its slots."""


FAQ = "faq"
"""The name by which a FAQ is replaced at run time, as a table is by its own."""


@frozen
class FaqSpec:
    """A table of questions and answers."""

    source: str = ""
    """A file, of which models hold a snapshot, or a database URL that is opened at run time."""
    question: str = ""
    answer: str = ""
    """The two columns, if their headers do not tell."""
    encoding: str = ""
    threshold: float = 0.5
    """The least probability of being right at which an answer is given."""
    encoder: str = "Xenova/all-MiniLM-L6-v2"
    """A model on the Hugging Face Hub, or a folder that holds one."""


@frozen(slots=False)
class Domain:
    name: str
    slots: tuple[Slot, ...] = ()
    tables: tuple[TableSpec, ...] = ()
    actions: tuple[ActionSpec, ...] = ()
    language: str = "en"
    """A built-in language's code, or the path of a language's file or folder."""
    replies: dict[str, str] = field(factory=dict)
    """Fixed replies that replace the language's, by the same keys."""
    phrasings: dict[str, tuple[str, ...]] = field(factory=dict)
    """More things users say, by intent. A new intent is answered by the reply of its name."""
    solution: str = ""
    """A glob over system intents. A dialog's last act that matches it is its solution."""
    public: bool = False
    """Whether the dialogs hold no personal details, so that rare words may be learned too."""
    allowed_words: tuple[str, ...] = ()
    """Words from the dialogs that the owner allows a model to store and say."""
    date_order: Literal["day-month", "month-day"] = "day-month"
    """How a date in digits, such as 3/2, is read."""
    records: tuple[RecordSpec, ...] = ()
    faq: FaqSpec | None = None

    @cached_property
    def slot(self) -> dict[str, Slot]:
        """Slots by name."""
        return {slot.name: slot for slot in self.slots}

    @cached_property
    def slot_by_token(self) -> dict[str, Slot]:
        return {slot.token: slot for slot in self.slots}

    @cached_property
    def name_slot(self) -> dict[str, Slot]:
        """Each table's name column, by table."""
        return {slot.table: slot for slot in self.slots if slot.kind == "name" and slot.table}

    @cached_property
    def lacks_its_table(self) -> bool:
        """Whether users ask for facts that no table holds, so recorded answers are no guide."""
        return not self.tables and any(not slot.searchable for slot in self.slots)

    @property
    def is_only_a_faq(self) -> bool:
        return self.faq is not None and not (self.slots or self.actions or self.records)

    def columns(self, table: str | None) -> list[Slot]:
        return [slot for slot in self.slots if slot.table == table]
