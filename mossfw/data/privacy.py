"""Which words of private dialogs a model may store or say: see docs/privacy.md."""

import calendar
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import asdict, evolve, frozen

from mossfw.data.derive import Labelled
from mossfw.data.personal import Positions, without_contacts
from mossfw.db.table import Table
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import CORRECTED, DIALOGS_PER_WORD, Dialog
from mossfw.schema.domain import Domain
from mossfw.schema.values import cell_items, strings
from mossfw.sheets.headers import header_words
from mossfw.text.language import Language, guess_language
from mossfw.text.ordinary import is_name, is_ordinary, is_rare, language_of, names
from mossfw.text.tokens import fold, join, split, tokenize

MASK = "\ufffd"
"""Stands where a detail stood. It is never learned."""

_PERSONS = {"customer", "client", "guest", "user", "caller", "recipient", "passenger", "patient"}
_PERSONS |= {"person", "contact", "first", "last", "full", "family", "given", "middle"}
_PERSONAL = {"surname", "forename", "firstname", "lastname", "fullname", "username", "nickname"}
_PERSONAL |= {"address", "street", "recipient"}
_SHORT_ANSWER = 4
_DIALOGS_PER_USUAL_VALUE = 20


def is_personal(slot: str) -> bool:
    """Whether a slot's name says that its values are people's names or addresses."""
    words = set(header_words(slot))
    return bool(words & _PERSONAL) or bool(words and words <= _PERSONS | {"name"})


def dialogs_language(dialogs: Sequence[Dialog]) -> str:
    """The built-in language of some dialogs: the users', where only the agents write English."""
    turns = [turn for dialog in dialogs for turn in dialog.turns]
    both = guess_language(text for turn in turns for text in (turn.user, turn.response or ""))
    users = guess_language(turn.user for turn in turns)
    # Terse English has few of the words by which `guess_language` knows it.
    return users if both == "en" != users and _users_language(dialogs) != "en" else both


def _users_language(dialogs: Sequence[Dialog]) -> str:
    said = (turn.user for dialog in dialogs[:500] for turn in dialog.turns)
    return language_of(word for text in said for word in tokenize(text))


def withheld_notice(words: Sequence[str], most: int) -> str:
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return (
        "these frequent words of the dialogs may be personal, so a model neither stores nor says "
        f"them: {', '.join(words[:most])}{more}. List any that are safe in domain.toml, as "
        "allowed_words."
    )


@frozen
class Details:
    """What one dialog holds of people. Texts are in order: the opening, then each turn's two."""

    written: list[list[str]]
    places: list[set[int]]
    """For each text, where in `written` a detail stands."""
    customer: set[str]
    """The words that name a person, or that the customer gave as their address."""

    def words(self, text: int) -> set[str]:
        return {fold(self.written[text][place]) for place in self.places[text]}


class Privacy:
    def __init__(
        self,
        dialogs: Sequence[Dialog],
        domain: Domain,
        language: Language,
        tables: Mapping[str, Table],
    ) -> None:
        """`dialogs` are the recorded ones that the model learns from."""
        self._dialogs, self._domain, self._language = dialogs, domain, language
        self.allowed = _words(domain.allowed_words)
        cells = {
            str(item)
            for slot in domain.slots
            if slot.table
            for row in tables[slot.table].rows
            for item in cell_items(row.get(slot.column))
        }
        self._own = _words([list(cells), asdict(evolve(domain, language=""))])
        cues = dict(language.get("personal", {}))
        self._code = cues.pop("dictionary", None) or self._language_code()
        self._positions = Positions(self._code, cues, self.is_known)
        self._details = {id(dialog): self._find(dialog) for dialog in dialogs}

    @cached_property
    def _built_in(self) -> set[str]:
        """The language files' own words, but for the made-up people in a phrase bank."""
        return _words(self._language) - names("first", self._code)

    def _language_code(self) -> str:
        if self._domain.language in ("en", "zh"):
            return self._domain.language
        said = (text for dialog in self._dialogs[:500] for text in texts_of(dialog))
        code = language_of(word for text in said for word in tokenize(text))
        # English words are ordinary in any case, so English replies leave the users' language open.
        return _users_language(self._dialogs) if code == "en" else code

    def is_known(self, word: str) -> bool:
        """Whether a token is ordinary language, in the table or domain, or allowed by the owner."""
        if not word[0].isalpha():
            return True
        return (
            word in self.allowed
            or word in self._own
            or word in self._built_in
            or is_ordinary(word, self._code)
            or is_ordinary(word, "en")
            or word in self._usual_values
        )

    @cached_property
    def _usual_values(self) -> set[str]:
        """Frequent words, and no names, with which many dialogs are labelled.

        Other languages' dictionaries have gaps: the Italian one has no "nord".
        """
        if self._code == "en":
            return set()
        states = ([t.labels.get("state", {}) for t in dialog.turns] for dialog in self._dialogs)
        stated = ({(s, t) for own in d for s, v in own.items() for t in strings(v)} for d in states)
        uses = Counter(fold(text) for pairs in stated for s, text in pairs if not is_personal(s))
        many = (word for word, count in uses.items() if count >= _DIALOGS_PER_USUAL_VALUE)
        return {word for word in many if not (is_rare(word, self._code) or self.is_name(word))}

    def is_name(self, word: str) -> bool:
        return is_name(word, self._code)

    @cached_property
    def withheld(self) -> Counter[str]:
        """The words that are never stored or said, with the number of dialogs that hold each.

        A word that is mostly a detail is withheld also where nothing shows it to be one.
        """
        uses: Counter[str] = Counter()
        masked: Counter[str] = Counter()
        for details in self._details.values():
            uses.update({fold(word) for text in details.written for word in text})
            masked.update({w for text in range(len(details.written)) for w in details.words(text)})
        return Counter(
            {
                word: count
                for word, count in uses.items()
                if word[0].isalpha()
                and (not self.is_known(word) or (2 * masked[word] > count and self._is_loose(word)))
            }
        )

    def _is_loose(self, word: str) -> bool:
        return word not in self._own and not self._positions.is_common(word)

    def may_store(self, value: str) -> bool:
        """Whether a labelled value is free of withheld words, and does not read as a person."""
        tokens = tokenize(value)
        is_detail = self._positions.people(tokens) or self._positions.streets(tokens)
        return not is_detail and self.withheld.keys().isdisjoint(tokens)

    def frequent_withheld(self) -> list[str]:
        """Those that would be learned otherwise, the commonest first."""
        frequent = (word for word, count in self.withheld.items() if count >= DIALOGS_PER_WORD)
        return sorted(frequent, key=lambda word: (-self.withheld[word], word))

    def masked(self, dialog: Dialog) -> Dialog:
        """The dialog with `MASK` in place of each name and street."""
        details = self._of(dialog)
        opening, *texts = (
            join(MASK if i in places else word for i, word in enumerate(words)) if places else text
            for text, words, places in zip(
                texts_of(dialog), details.written, details.places, strict=True
            )
        )
        turns = tuple(
            evolve(turn, user=user, response=turn.response and response)
            for turn, user, response in zip(dialog.turns, texts[::2], texts[1::2], strict=True)
        )
        return evolve(dialog, opening=opening, turns=turns)

    def private_replies(self, dialog: Dialog, turns: Sequence[Labelled]) -> Iterator[Labelled]:
        """The turns whose reply holds a detail that no placeholder has replaced.

        A reply that an operator corrected is the owner's own, unless it names the customer.
        """
        details = self._of(dialog)
        for number, item in enumerate(turns, 1):
            said = set(item.frame.values.get("response", ()))
            if "response" in item.turn.labels.get(CORRECTED, ()):
                hidden = details.customer
            else:
                reply = (item.turn.response or "")[:MAX_CHARACTERS]
                contacts = set(tokenize(reply)).difference(map(fold, details.written[2 * number]))
                hidden = contacts | details.words(2 * number) | (self.withheld.keys() & said)
            if said & hidden:
                yield item

    def _of(self, dialog: Dialog) -> Details:
        return self._details.get(id(dialog)) or self._find(dialog)

    def _find(self, dialog: Dialog) -> Details:
        positions = self._positions
        written = [split(without_contacts(text)) for text in texts_of(dialog)]
        texts = [list(map(fold, words)) for words in written]
        labelled = self._labelled(dialog)
        customer = {word for slot in labelled if self._is_personal(slot) for word in labelled[slot]}
        topical = self._fixed_spellings.union(*labelled.values()) - customer
        places = []
        for index, tokens in enumerate(texts):
            people, streets = positions.people(tokens), positions.streets(tokens)
            people -= {i for i in people if self._is_about_the_table(i, people, tokens)}
            is_user = index % 2 == 1
            if is_user and positions.asks_who(texts[index - 1]):
                people |= self._answer(tokens)
            customer |= {tokens[i] for i in (people | streets if is_user else people)}
            capitals = positions.capitals(written[index], tokens)
            if not is_user:
                capitals |= positions.unmarked(written[index], tokens) | positions.addressed(tokens)
                if index and positions.asks_about_someone(texts[index - 1]):
                    capitals |= self._news(tokens, texts[index - 1])
            capitals -= {i for i in capitals if tokens[i] in topical or tokens[i] in self._own}
            places.append(people | streets | capitals)
        customer -= self.allowed
        stems = {word.removesuffix("'s") for word in customer}
        echoed = {s + end for s in stems if not positions.is_common(s) for end in ("", "'s")}
        for tokens, found in zip(texts, places, strict=True):
            found |= {i for i, word in enumerate(tokens) if word in echoed}
            found -= {i for i in found if tokens[i] in self.allowed}
        return Details(written, places, echoed)

    def _is_about_the_table(self, place: int, people: set[int], tokens: Sequence[str]) -> bool:
        """A lone word of the domain, as in "this is green", is no name."""
        return tokens[place] in self._own and people.isdisjoint((place - 1, place + 1))

    def _answer(self, tokens: Sequence[str]) -> set[int]:
        """The name or address in the answer to a question for one."""
        content = self._positions.content(tokens, range(len(tokens)))
        if len(content) <= _SHORT_ANSWER:
            return content
        return {i for i in content if self._positions.is_rare_name(tokens[i])}

    def _news(self, tokens: Sequence[str], question: Sequence[str]) -> set[int]:
        """The unusual words of a reply that its question did not have."""
        content = self._positions.content(tokens, range(len(tokens)))
        new = {i for i in content if tokens[i] not in question}
        new -= {i for i in new if self._positions.is_common(tokens[i])}
        return {i for i in new if self._positions.is_unusual(tokens[i])}

    @cached_property
    def _fixed_spellings(self) -> set[str]:
        """Words that take a capital and name nobody, such as "I" and "Monday"."""
        spelling = self._language.get("spelling", {}).get("words", {})
        return _words([spelling, calendar.day_name[:], calendar.month_name[:]])

    def _is_personal(self, name: str) -> bool:
        slot = self._domain.slot.get(name)
        return not (slot and slot.table) and is_personal(name)

    @staticmethod
    def _labelled(dialog: Dialog) -> dict[str, set[str]]:
        """The words of each slot's labelled values."""
        found: dict[str, set[str]] = {}
        for turn in dialog.turns:
            for slot, value in turn.labels.get("state", {}).items():
                found.setdefault(slot, set()).update(_words(list(strings(value))))
        return found


def texts_of(dialog: Dialog) -> Iterator[str]:
    yield dialog.opening
    for turn in dialog.turns:
        yield turn.user
        yield turn.response or ""


def _words(value: Any) -> set[str]:
    """The tokens of every string in some nested lists and tables, their keys aside."""
    if isinstance(value, str):
        return set(tokenize(value))
    if isinstance(value, dict):
        value = list(value.values())
    return set().union(*map(_words, value)) if isinstance(value, list | tuple) else set()
