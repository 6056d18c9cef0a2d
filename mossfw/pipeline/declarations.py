"""What plugins declare. Declarations are frozen, and importing them imports no torch."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from attrs import frozen

from mossfw.schema.dialog import Corpus, DialogTurn
from mossfw.schema.domain import Domain, Row
from mossfw.schema.values import State

if TYPE_CHECKING:
    from mossfw.pipeline.codecs import Codec
    from mossfw.pipeline.frame import Frame, Proposal
    from mossfw.pipeline.replayed import Replay

INPUTS = ("summary", "previous_response", "utterance")
"""What the shared encoder reads, in order."""

LABELS = ("user_act", "state", "system_act", "response")
"""The paper's four fields, which dialogs label."""

CLOSING = ("fixed_act", "text")
"""The fields that every plan has and no dialog labels. Their rules run as late as they can."""


@frozen
class Field:
    """A value that one module writes each turn."""

    name: str
    codec: "str | Codec" = "label"
    """How it becomes tokens and back. With a built-in codec's name, bundles need no plugin."""
    carried: bool = False
    """Whether it is part of the next turn's summary."""


@frozen
class Decoder:
    """A neural module.

    An input is a field's name. `a|b` means the first of the two that some module writes, and a
    final `?` means that the input may be absent.
    """

    name: str
    writes: Field
    attends: tuple[str, ...] = INPUTS
    starts_from: str = "encoder"
    conditioned_on: tuple[str, ...] = ()
    attended_by: tuple[str, ...] = ()
    """Later fields whose decoders should also attend to this one."""
    derive: Callable[[DialogTurn], Any] | None = None
    """Makes the label of a turn that lacks it, or returns None."""
    network: Callable[..., Any] | None = None
    """Builds a torch module in place of `mossfw.layers.DecoderNetwork`, from the same arguments."""


@frozen
class Rule:
    """A Python function from the turn so far to one field's value, or to an `Output`."""

    name: str
    writes: Field
    reads: tuple[str, ...]
    run: Callable[["Frame"], Any]
    added_when: Callable[[Domain], bool] | None = None
    """Makes the rule part of every plan for such a domain, unless another module has its field."""


@frozen
class Encoder:
    """A replacement for the shared encoder, chosen by name among the modules."""

    name: str
    network: Callable[..., Any]
    """Builds a torch module in place of `mossfw.layers.EncoderNetwork`, from the same arguments."""
    featurizer: Callable[[Mapping[str, bytes]], Callable[[list[str]], Any]] | None = None
    """Given its files, returns a function from the input's words to more numpy arrays, by name."""
    files: Callable[[Domain], Mapping[str, bytes]] = lambda domain: {}
    """Makes the featurizer's files, once. Runs and bundles keep them, and `network` gets them."""
    pretrained: Callable[[Any], None] | None = None
    """Puts pretrained weights into a new network, before it is first trained."""


Module = Decoder | Rule | Encoder


@frozen
class Answer:
    """A kind of answer, such as a list, a comparison or a FAQ's entry."""

    name: str
    propose: Callable[["Frame"], "Proposal | None"]
    """What to say, or None if the message is not for this kind."""
    aside: bool = False
    """Whether it is asked before the table is searched. If it then answers, the search and any
    action under way stay as they were."""
    added_when: Callable[[Domain], bool] = lambda domain: True
    """Whether a bot that is trained for this domain gets it."""


@frozen
class DomainSource:
    name: str
    load: Callable[[Path | None], Corpus]
    """Given `--data`, returns the domain with its tables and dialogs."""
    as_published: Callable[[State], Mapping[str, Any]] | None = None
    """A state as the corpus's own files spell it, for `evaluate --predictions`."""


@frozen
class Action:
    """The code behind a domain's `ActionSpec`."""

    name: str
    run: Callable[..., Any]
    """Takes the parsed slots as keywords, by column name, and the bot's `tables` if it has a
    parameter of that name. Returns JSON, or raises a ValueError with a reason for the user."""


class TableSource(Protocol):
    """A source of records need not be read whole, if it also has `head(count)` for its first rows
    and `find(column, keys)` for the rows whose cell is one of the keys."""

    def read(self) -> list[Row]:
        """All rows. Raises `UnavailableError` if a server is away, else `DataError`."""

    def stamp(self) -> Hashable:
        """Called every turn: a cheap value that changes with the rows, or None if there is none."""


@frozen
class Database:
    name: str
    accepts: Callable[[str], bool]
    """Whether this back end opens the path or URL."""
    open: Callable[[str], TableSource]


@frozen
class Reader:
    name: str
    accepts: Callable[[Path], bool]
    """Whether the file is in this format. Never raises."""
    read: Callable[[Path], Corpus]


@frozen
class Metric:
    """A corpus-level score built from counts, so that intervals can resample dialogs."""

    name: str
    count: Callable[["Replay"], Sequence[float] | None]
    """One dialog's counts, or None where the metric does not apply."""
    score: Callable[[Sequence[float]], float] = lambda total: total[0] / total[1]
    """The score from the summed counts. By default the counts are (right, all)."""
    domain: str | None = None
    """Restricts the metric to one domain, where it replaces a general metric of its name."""
