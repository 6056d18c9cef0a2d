"""Everything a turn can consult besides the network: domain, language, tables and their indexes."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from attrs import frozen

from mossfw.db.packed import Indexes
from mossfw.db.table import Table
from mossfw.schema.domain import Domain, Row, Slot
from mossfw.text.language import Language, brought_up_to_date
from mossfw.text.lexicon import Lexicon, index_phrases
from mossfw.text.phrases import PhraseReader
from mossfw.text.tokens import key, parse_number

if TYPE_CHECKING:
    from mossfw.db.records import Records
    from mossfw.faq.live import LiveFaq


@frozen
class FeatureSettings:
    """How fields become tokens. The paper's model has all of these off."""

    marks: bool = True
    """A known value is one token, marked with its slot, however it was spelled."""
    edits: bool = True
    """The state is written as its changes."""
    constrain: bool = True
    """A value must be known or, for an open slot, have been said."""


def index_tables(
    domain: Domain,
    rows: Mapping[str, Sequence[Row]],
    language: Language | None = None,
    indexes: Indexes | None = None,
) -> dict[str, Table]:
    return {
        spec.name: Table(
            spec.name, domain.columns(spec.name), rows[spec.name], language, domain.slot, indexes
        )
        for spec in domain.tables
    }


class Knowledge:
    """Never changed once built: a bot whose table changes builds another."""

    def __init__(
        self,
        domain: Domain,
        language: Language,
        tables: Mapping[str, Table],
        features: FeatureSettings,
        common: Collection[str] = (),
        forms: Mapping[str, str] = {},
        attested: frozenset[int] = frozenset(),
        records: Mapping[str, "Records"] = {},
        faq: "LiveFaq | None" = None,
        indexes: Indexes | None = None,
    ) -> None:
        """`indexes` may hold what was built from all of these before."""
        language = brought_up_to_date(language, domain.language)
        self.domain, self.language, self.tables, self.features = domain, language, tables, features
        self.records = records
        """The tables of records, by name. Only a running bot has them; training has none."""
        self.attested = attested
        """Checksums of the trigrams that a written reply may be made of. If empty, of any."""
        self.faq = faq
        """None while a model is trained, as well as in a domain that has none."""
        self.values = {slot.name: self._known(slot) for slot in domain.slots}
        """Each slot's known values: the spelling to show, by key."""
        self.replies = [own for own in (domain.replies, language.get("replies")) if own]
        """The fixed replies, the domain's before the language's."""
        self.number_words: dict[str, int] = language.get("numbers", {})
        self.everyday = frozenset(language.get("spelling", {}).get("everyday", ()))
        """The language's frequent words, whether or not the dialogs had them."""
        self.phrases = PhraseReader(language)
        # Several rules look for cues in the same message.
        self._cues_of = lru_cache(maxsize=256)(self._find_cues)
        self._learn(common, forms, indexes or Indexes())

    def with_words(self, common: Collection[str], forms: Mapping[str, str] = {}) -> "Knowledge":
        """A copy that takes `common` for the ordinary words, and spells words as in `forms`."""
        other = copy(self)
        other._learn(common, forms, self.indexes if common is self.common else Indexes())
        return other

    def _learn(self, common: Collection[str], forms: Mapping[str, str], indexes: Indexes) -> None:
        self.common, self.forms, self.indexes = common, forms, indexes
        self.memo: dict[Any, Any] = {}
        """Indexes that higher layers derive from this knowledge, each under its class."""
        self.__dict__.pop("lexicon", None)

    @cached_property
    def spelling(self) -> Mapping[str, str]:
        """The spelling of every slot's known values, by key."""
        return self.indexes.get("spelling", lambda: {"texts": self._spellings()})["texts"]

    def _spellings(self) -> dict[str, str]:
        return {k: text for known in self.values.values() for k, text in known.items()}

    @cached_property
    def lexicon(self) -> Lexicon:
        """It is built when first needed, which for a linked bot is seldom."""
        return Lexicon(
            self.indexes.get("lexicon", lambda: index_phrases(self._phrases(), self.common)),
            self.common,
            self.language.get("spelling", {}).get("suffixes", ()),
            self.phrases,
            {
                kind: slots
                for kind in self.phrases.kinds
                if (slots := tuple(slot.name for slot in self.domain.slots if slot.kind == kind))
            },
            self.everyday,
        )

    def _known(self, slot: Slot) -> Mapping[str, str]:
        if slot.kind == "flag":
            return {"yes": "yes", "no": "no"}
        defaults = (a.defaults[slot.name] for a in self.domain.actions if slot.name in a.defaults)
        declared = {key(value): value for value in (*slot.values, *slot.synonyms, *defaults)}
        table = self.tables.get(slot.table or "")
        held = table.values.get(slot.name, {}) if table else {}
        return {**declared, **held} if declared else held

    def _phrases(self) -> dict[str, tuple[str, tuple[str, ...]]]:
        """A value outranks a synonym of the same spelling, and that outranks a slot's word."""
        matched = [
            slot
            for slot in self.domain.slots
            if slot.kind in ("name", "choice")
            or slot.synonyms
            or (slot.kind == "count" and slot.values)
        ]
        matched.sort(key=lambda slot: slot.kind != "name")
        ranks = (
            ((k, k, slot) for slot in matched for k in self.values[slot.name]),
            ((alias, k, slot) for slot in matched for alias, k in self._aliases(slot)),
            ((key(w), "", slot) for slot in self.domain.slots for w in (slot.label, *slot.words)),
        )
        phrases: dict[str, tuple[str, tuple[str, ...]]] = {}
        for entries in ranks:
            for phrase, value, slot in entries:
                held, slots = phrases.get(phrase, (value, ()))
                if phrase and held == value and slot.name not in slots:
                    phrases[phrase] = (value, (*slots, slot.name))
        return phrases

    def _aliases(self, slot: Slot) -> Iterator[tuple[str, str]]:
        known = self.values[slot.name]
        for value, synonyms in slot.synonyms.items():
            yield from ((key(synonym), key(value)) for synonym in synonyms)
        if slot.kind == "count":
            yield from ((word, str(n)) for word, n in self.number_words.items() if str(n) in known)
        if slot.kind == "name":
            yield from self._short_names(known)
            return
        for group in self._synonym_groups:
            if held := next((member for member in group if member in known), None):
                yield from ((member, held) for member in group)

    @cached_property
    def _synonym_groups(self) -> list[list[str]]:
        return [[key(member) for member in group] for group in self.language.get("synonyms", ())]

    def _short_names(self, names: Collection[str]) -> Iterator[tuple[str, str]]:
        """People drop a name's article, and a last word that many names share."""
        articles = self.language.get("spelling", {}).get("articles", ())
        endings = Counter(name.rpartition(" ")[2] for name in names)
        owners: dict[str, list[str]] = {}
        for name in names:
            first, _, rest = name.partition(" ")
            bare = rest if first in articles else name
            head, _, last = bare.rpartition(" ")
            for short in (bare, head if endings[last] > 1 else ""):
                if short != name and len(short) > 5:
                    owners.setdefault(short, []).append(name)
        for short, found in owners.items():
            if len(found) == 1 and not all(word in self.common for word in short.split()):
                yield short, found[0]

    def number(self, token: str) -> int | float | None:
        return self.number_words.get(token) or parse_number(token)

    @cached_property
    def _cues(self) -> dict[Sequence[str], list[tuple[str, str]]]:
        """Each phrase between spaces, with its cue, by its only word or its first two."""
        by_start: dict[Sequence[str], list[tuple[str, str]]] = {}
        for cue, phrases in self.language.get("cues", {}).items():
            for phrase in map(key, phrases):
                start = tuple(phrase.split(" ")[:2]) if " " in phrase else phrase
                by_start.setdefault(start, []).append((f" {phrase} ", cue))
        return by_start

    def _find_cues(self, tokens: tuple[str, ...]) -> set[str]:
        text, begun = f" {' '.join(tokens)} ", map(self._cues.get, (*tokens, *pairwise(tokens)))
        return {cue for found in filter(None, begun) for phrase, cue in found if phrase in text}

    def cues_in(self, cues: Sequence[str], tokens: Sequence[str]) -> list[str]:
        """Those of the cues, such as "none", for which the tokens hold a phrase."""
        held = self._cues_of(tuple(tokens))
        return [cue for cue in cues if cue in held]

    def has_cue(self, cue: str, tokens: Sequence[str]) -> bool:
        return cue in self._cues_of(tuple(tokens))

    def is_cue(self, cue: str, tokens: Sequence[str]) -> bool:
        """Whether the tokens are one of the cue's phrases, and no more."""
        start = tokens[0] if len(tokens) == 1 else tuple(tokens[:2])
        return (f" {' '.join(tokens)} ", cue) in self._cues.get(start, ())
