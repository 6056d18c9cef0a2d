"""From the words that state a wish to constraints on columns."""

import math

from mossfw.db.table import Table
from mossfw.linking.bare_columns import about_columns
from mossfw.linking.chance import is_half_a_name, is_opposed, qualifies_another
from mossfw.linking.constraints import Wish
from mossfw.linking.levels import grades_from
from mossfw.linking.matcher import PROSE, WHOLE, Match, spellings
from mossfw.linking.message import NAMES_IT, Message
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
from mossfw.linking.spans import Span, best_spans
from mossfw.linking.strays import stray_amount
from mossfw.linking.tagger import WISHES, is_known
from mossfw.schema.domain import Slot
from mossfw.schema.values import Value, strings
from mossfw.sheets.headers import listed
from mossfw.text.terms import holds
from mossfw.text.tokens import tokenize

_CLOSE = 0.4
# A list column with this many values is free text, such as ingredients, and no set of genres.
_FREE_LIST = 150
_SAMPLED_CELLS = 20
_SHORTEST_NEW_VALUE = 5
"""A shorter word that the table lacks is as likely a slip of the hand."""


class ValueReader:
    def __init__(self, message: Message, setting: Setting) -> None:
        self._message, self._setting = message, setting
        self._profile, self._columns = message.profile, message.profile.columns
        self._taken: set[str] = set()
        """The slots that the message has given a value so far."""
        self._matched: set[int] = set()

    def read(self, places: list[int]) -> list[Wish]:
        """The wishes in some words. Those that match nothing stay unused."""
        if not places:
            return []
        message, wishes = self._message, []
        spans = best_spans(message, set(places))
        self._matched = {place for span in spans for place in span.places}
        unknown = [p for p in places if p not in self._matched and message.is_telling(p)]
        flagged = any(map(message.is_flag, places))
        for span in spans:
            scores = self._scores(span) if span.matches[1:] else {}
            match = max(span.matches, key=lambda match: scores.get(match.slot, 0))
            if is_half_a_name(message, span, match, unknown) or self._is_about_a_column(
                span, match
            ):
                continue
            if qualifies_another(message, span, match):
                continue
            if is_opposed(message, span, match):
                message.ignore([span.places[0] - 1, *span.places])
            if stray := stray_amount(message, span.places, match):
                message.ignore_amount(stray)
            if not message.used.isdisjoint(span.places):
                continue
            message.used.update(span.places)
            if not self._is_padding(
                span, match, alone=len(spans) == 1 and not (unknown or flagged)
            ):
                wishes.append(self._wish(span, match, scores))
        wishes = self._without_repeats(wishes) if wishes[1:] else wishes
        if message.used.issuperset(places):
            return wishes
        wishes += about_columns(message, [place for place in places if place not in message.used])
        return wishes + self._announced([place for place in unknown if place not in message.used])

    def _without_repeats(self, wishes: list[Wish]) -> list[Wish]:
        message = self._message
        # In "a hotel, ideally a hostel" the first only names the table.
        for wish in [w for w in wishes if w.first in message.nouns and not message.says("either")]:
            if sum(other.slot == wish.slot and other.role == wish.role for other in wishes) > 1:
                wishes.remove(wish)
        # In "rated B for wet grip" the last words name the column, and not its "Wet Grip A".
        for wish in [w for w in wishes if {w.first, w.last} <= message.spelled]:
            if wish.slot.name in message.senses[wish.first] and any(
                other.slot == wish.slot and other is not wish for other in wishes
            ):
                wishes.remove(wish)
        # In "a fire deck, with the fire element" the later one says which column both mean.
        said = {(*message.terms[w.first : w.last + 1], w.role): w for w in wishes}
        return [wish for wish in wishes if wish in said.values()]

    def worth(self, places: list[int]) -> float:
        """How well a number and its unit read as a value, on the scale of a bound's score."""
        hints = self._message.hints(places[0], places[-1])
        for own, bonus in ((places, 1.2), (places[:1], -2)) if places[1:] else ((places, 0),):
            if scores := [
                2.2 * m.kind**3 + 3 * hints.get(m.slot, 0) + 0.8 * (m.slot in self._setting.state)
                for m in self._message.matches(own)
                if m.kind > PROSE and not self._profile.is_name(m.slot)
            ]:
                return max(scores) + bonus
        return 0

    def _scores(self, span: Span) -> dict[str, float]:
        """How well each column suits a span, by its match and the words around it."""
        message, setting, first = self._message, self._setting, span.places[0]
        hints = message.hints(first, span.places[-1], self._matched.difference(span.places))
        leads = map(self._profile.before.get, reversed(message.words[max(0, first - 3) : first]))
        announced = next(filter(None, leads), set())
        scores = {}
        choices = sum(
            self._columns[m.slot].slot.kind == "choice" and m.kind == WHOLE for m in span.matches
        )
        for match in span.matches:
            slot = (column := self._columns[match.slot]).slot
            fits_role = message.roles[first] == "name" if slot.kind == "name" else slot.searchable
            score = 4 * match.kind - 12 * (1 - match.trust) + 0.2 * math.log1p(match.rows)
            score += 0.8 * hints.get(slot.name, 0) + 1.5 * (slot.name in announced)
            score += 0.5 * (slot.name in setting.asked) + (slot.table == setting.table)
            score -= 2 * (not match.rows and any(m.rows and m.kind == WHOLE for m in span.matches))
            score -= 1.2 * (choices > 1 and column.rank < 2 and self._is_free_list(slot.name))
            scores[slot.name] = score + column.prior / 2 + 0.5 * fits_role
        return scores

    def _is_about_a_column(self, span: Span, match: Match) -> bool:
        """Whether the words name a column or grade it, as "light" does, and are no keyword."""
        message, role = self._message, self._message.roles[span.places[0]]
        if (
            (lacking := self._profile.lacking.get(match.slot))
            and all(
                match.slot in message.senses[p] or message.listed(p, "denying") for p in span.places
            )
            and {*spellings(match)} <= {*lacking}
        ):
            return True  # "No pets" is also "Not allowed".
        if not match.rows and all(map(message.is_flag, span.places)):
            return True  # A cuisine may be vegan, but this table has a column for it.
        if role != "drop" and (match.kind == WHOLE or role == "name"):
            return False
        for column, score in message.meant(span.places)[:1]:
            senses = [message.senses[place].get(column.slot.name) for place in span.places]
            graded = column.range and any(sense and sense.direction for sense in senses)
            if graded and match.kind > PROSE and not self._is_as_listed(span, column):
                return False  # "Excel" only shares its stem with "excellent".
            a_value = match.kind == WHOLE and match.slot == column.slot.name
            if all(senses) and score > NAMES_IT * len(senses) and not a_value:
                told = column.attribute.name in ("image", "website", "phone", "email")
                plain = told or column.slot.kind in ("flag", "number")
                return bool(graded) or role == "drop" or plain
        return False

    def _is_as_listed(self, span: Span, column: Column) -> bool:
        forms = self._profile.forms.get(self._message.words[span.places[0]], ())
        return bool(span.places[1:]) or column.slot.name in forms

    def _is_padding(self, span: Span, match: Match, alone: bool) -> bool:
        """Words such as "nice", or the table's own noun, match some text by chance."""
        message, first = self._message, span.places[0]
        choice = self._columns[match.slot].slot.kind in ("choice", "flag")
        if set(span.places) < message.spelled and match.slot not in message.senses[first]:
            return True  # The "head" of "head size" is no brand.
        placed = match.trust < 1 and self._columns[match.slot].attribute.name in listed("places")
        plural = placed and message.words[first][-1] == "s" and is_known(message.words[first][:-1])
        if plural and span.places == [first]:
            return True  # Day care "centres" are not downtown.
        if choice and match.kind == WHOLE:
            return False
        named = (s for slot, s in message.senses[first].items() if slot in self._taken)
        if (
            span.places == [first]
            and first - 1 in self._matched
            and any(s.weight > NAMES_IT for s in named)
        ):
            return True  # The "state" of "Washington state"
        headed = span.places == [first] and self._profile.is_header_word(message.words[first])
        if headed and match.kind < WHOLE and any(0 <= first - a.stop < 2 for a in message.amounts):
            return True  # "Within 2 hours by transit"
        if all(place in message.nouns for place in span.places):
            return True
        soft = all(map(message.is_padding, span.places)) and message.roles[first] != "name"
        return soft and not (choice and alone)

    def _wish(self, span: Span, match: Match, scores: dict[str, float]) -> Wish:
        message, first = self._message, span.places[0]
        role, share = message.role_of(span.places, WISHES)
        slot, value = self._value(span, match, role)
        if (
            role == "not"
            and (match.kind == PROSE or slot.kind == "text")
            and isinstance(value, dict)
            and not span.places[1:]
        ):
            # To leave out wool is to leave out lambswool, wherever it is said.
            words = [*strings(value), *message.matcher.compounds(match.phrase[0])]
            slot, value = self._profile.keyword_slot(slot.table), {"about": words}
        negated = message.says("negations", first - 4, first)
        before = range(max(0, first - 4), first) if negated else ()
        cues = [place for place in before if message.listed(place, "negations")]
        held = self._setting.state.keys() & {slot.name, match.slot}
        if message.says("either", span.places[-1] + 1) and message.says("unable", 0, first):
            held = set()  # "I can't stand prawns either" takes nothing back.
        if cues and all(slot.name in self._profile.before.get(message.words[p], ()) for p in cues):
            role = "w"  # "Out of Leeds" says where a train leaves from.
        elif role == "drop" and not held and message.held.isdisjoint(("obliged", "unneeded")):
            role, share = "not" if negated else "w", 0.3  # There is nothing to drop.
        elif role == "w" and negated and any(message.roles[p] == "not" for p in span.places):
            role = "not"
        message.doubts.append(min(1, share + 0.3) * match.trust * (0.75 + 0.25 * match.kind))
        close = (
            m
            for m in span.matches
            if m is not match and scores[m.slot] > scores[match.slot] - _CLOSE
        )
        rival = next((self._columns[m.slot].slot for m in close if self._are_twins(match, m)), None)
        if rival and slot.name in self._taken:
            slot, rival = rival, None
        self._taken.add(slot.name)
        loose = match.kind < WHOLE and (
            slot.kind != "choice"
            or len(span.places) < len(match.cells[0].phrase) - 1
            or self._is_free_list(match.slot)
        )
        return Wish(slot, value, role, first, span.places[-1], rival, loose)

    def _is_free_list(self, name: str) -> bool:
        """Whether a column's lists have so many items that almost any word is in one."""
        knowledge = self._profile.knowledge
        table = knowledge.tables.get(self._columns[name].slot.table or "")
        many = len(knowledge.values.get(name, ())) >= _FREE_LIST
        return many and table is not None and table.cells.has_lists(name)

    def _value(self, span: Span, match: Match, role: str) -> tuple[Slot, Value]:
        """Whole values where the words leave no doubt, else words of the cell, else of the row."""
        message, first, last = self._message, span.places[0], span.places[-1]
        slot = self._columns[match.slot].slot
        texts = spellings(match)
        if texts[1:] and match.kind == WHOLE:  # "On ear" and "in ear" differ only in a filler.
            around = tuple(w for w in message.words[max(0, first - 1) : last + 1] if w != "-")
            typed = [text for text in texts if holds(around, (*tokenize(text.replace("-", " ")),))]
            differ = len({tokenize(text)[0][:2] for text in texts}) > 1
            texts = typed if typed and differ and len(tokenize(typed[0])) > 1 else texts
        if message.precedes("or_better", last) and (grades := grades_from(message, match)):
            message.used.update(range(last + 1, last + 3))
            return slot, grades
        as_said = match.phrase == tuple(message.terms[place] for place in span.places)
        words = [message.typed(first, last) if as_said else message.matcher.spelled(match.phrase)]
        hinted = message.hints(first, last).get(slot.name, 0) > NAMES_IT
        leads = (self._profile.before.get(w, ()) for w in message.words[max(0, first - 2) : first])
        hinted = hinted or any(slot.name in slots for slots in leads)
        if slot.kind == "name":
            # "Project manager" is also in "Senior Project Manager", but a Swift is no Swift Sport.
            longer = role != "name" and match.kind == WHOLE and match.phrase[1:]
            within = longer and self._rows_holding(match) > match.rows
            # "Hiking boots" is a kind of thing, even if some are called just "Hiking Boot".
            plural = message.words[last][-1] == "s" and all(text[-1] not in "sS" for text in texts)
            within = within or (plural and role != "name")
            if match.kind == WHOLE and (role == "name" or match.rows > 1) and not within:
                return slot, texts
            return slot, {"has" if hinted or role == "name" else "about": words}
        if not hinted and self._is_rather_a_keyword(span, match):
            return self._profile.keyword_slot(slot.table), {"about": words}
        if match.kind == WHOLE and slot.searchable:
            one_of_many = self._is_one_of_many(match)
            return slot, {"has": words} if one_of_many else texts if texts[1:] else texts[0]
        if hinted or (match.kind > PROSE and all(match.rows >= m.rows for m in span.matches)):
            is_it = slot.searchable and not texts[1:] and not self._is_denied(match)
            return slot, texts[0] if is_it else {"has": words}
        return self._profile.keyword_slot(slot.table), {"about": words}

    def _is_denied(self, match: Match) -> bool:
        """Whether the cell says the opposite of the words, as "Non-slip" does of "slip"."""
        denials = self._profile.terms.denials
        return any(holds(match.cells[0].phrase, (no, *match.phrase)) for no in denials)

    def _is_rather_a_keyword(self, span: Span, match: Match) -> bool:
        """Whether far more rows have the words in their names than as a tag or a rare value."""
        in_names = (self._rows_holding(m) for m in span.matches if self._profile.is_name(m.slot))
        if self._columns[match.slot].attribute.name == "tags":
            return sum(in_names) > match.rows
        rare = len(self._profile.knowledge.values[match.slot]) > _FREE_LIST / 2
        if self._is_free_list(match.slot) and not self._columns[match.slot].attribute.name:
            return self._message.matcher.rows_with(match.phrase) > 3 * match.rows > 0
        return rare and sum(in_names) > 3 * match.rows > 0

    def _is_one_of_many(self, match: Match) -> bool:
        """Among ingredients, "chicken" also means "chicken thighs"."""
        knowledge = self._profile.knowledge
        table = knowledge.tables.get(self._columns[match.slot].slot.table or "")
        if not table or not all(len(term) > 2 and term.isalpha() for term in match.phrase):
            return False
        count, lists = len(knowledge.values[match.slot]), table.cells.has_lists(match.slot)
        if not lists and self._heads_others(match, table):
            return True
        if count < _FREE_LIST / 10:
            return False
        if not lists:  # "Fresh" is in "fresh spicy" and "woody fresh", but York not in New York.
            named = self._columns[match.slot].attribute.name in listed("places", "owners")
            return not named and self._rows_holding(match) > 3 * match.rows > 0
        # In a short list, it takes far more rows to show that the word is meant broadly.
        least = 1 if match.phrase[1:] or count >= _FREE_LIST else 1.4
        return self._rows_holding(match) > least * match.rows

    def _heads_others(self, match: Match, table: Table) -> bool:
        """Whether other cells go on after the value and a comma: "Soho" and "Soho, London"."""
        index = table.cells.words
        numbers = index.together(match.phrase, index.columns[match.slot])[:_SAMPLED_CELLS]
        head = f"{match.cells[0].text.lower()},"
        return any(index.cell(number).text.lower().startswith(head) for number in numbers)

    def _rows_holding(self, match: Match) -> int:
        """How many rows have the words in the column, by themselves or among others."""
        table = self._profile.knowledge.tables[self._columns[match.slot].slot.table or ""]
        index = table.cells.words
        return index.rows.total(index.together(match.phrase, index.columns[match.slot]))

    def _are_twins(self, one: Match, other: Match) -> bool:
        """Whether two columns share their values and seldom agree, as origin and destination do."""
        if min(one.kind, other.kind) < WHOLE:
            return False
        first, second = (self._profile.knowledge.values[m.slot].keys() for m in (one, other))
        rows = [{row for cell in match.cells for row in cell.rows} for match in (one, other)]
        agree = 5 * len(rows[0] & rows[1]) > min(map(len, rows))
        return not agree and 2 * len(first & second) > max(len(first), len(second))

    def _announced(self, unknown: list[int]) -> list[Wish]:
        """Unknown words are a value only before a column's own name, as in "Tibetan cuisine"."""
        message, wishes = self._message, []
        for run in message.runs(unknown, across="-"):
            after = [place for place in message.having("col") if place == run[-1] + 1]
            if sum(len(message.words[place]) for place in run) < _SHORTEST_NEW_VALUE:
                continue
            least = 0.9 if is_known(message.words[run[0]]) else 0.7
            for column, score in message.meant(after)[:1]:
                slot, sure = column.slot, score > NAMES_IT and message.wished[run[0]] > least
                if (
                    sure
                    and self._profile.is_header_word(message.words[after[0]])
                    and slot.kind == "choice"
                    and slot.open
                    and slot.searchable
                    and slot.name not in self._taken
                ):
                    typed, role = message.typed(run[0], run[-1]), message.role_of(run, WISHES)[0]
                    wishes.append(Wish(slot, typed.lower(), role, run[0], run[-1]))
                    message.used.update(run + after)
        return wishes
