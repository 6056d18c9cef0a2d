"""Finds the cells that some words may mean: whole values, parts of them, or descriptions."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from mossfw.db.postings import Numbers
from mossfw.db.words import Cell, WordIndex
from mossfw.linking import tagger
from mossfw.linking.headers import Headers
from mossfw.linking.profile import Profile
from mossfw.linking.short_cells import ROOT, ShortCells
from mossfw.text.terms import Phrase, unaccented

WHOLE, TOGETHER, APART, PROSE = 1.0, 0.8, 0.7, 0.5
"""How strongly words match a cell."""
_REPHRASED, _REPAIRED = 0.95, 0.9
_CACHED = 20_000
_MOST_COMPOUNDS, _LONG_PADDING = 5, 8


class Match(NamedTuple):
    """The cells of one column that match equally well."""

    slot: str
    kind: float
    cells: Sequence[Cell]
    rows: int
    phrase: Phrase
    """The table's terms, which a synonym or a slip makes other than the user's."""
    trust: float


def spellings(match: Match) -> list[str]:
    """The cells' texts that differ in more than case. Of a partial match, two are enough."""
    texts: dict[str, str] = {}
    for cell in match.cells:
        texts[cell.text.lower()] = cell.text
        if len(texts) > 1 and match.kind < WHOLE:
            break
    return list(texts.values())


class _Numbered(Sequence[Cell]):
    """Cells of an index, each read only if it is looked at."""

    def __init__(self, index: WordIndex, numbers: Numbers) -> None:
        self._index, self._numbers = index, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, place: Any) -> Any:
        return self._index.cell(self._numbers[place])

    def __iter__(self) -> Iterator[Cell]:
        return map(self._index.cell, self._numbers)


class Matcher:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._terms = profile, profile.terms
        self._indexes = [table.cells.words for table in profile.knowledge.tables.values()]
        self._short = ShortCells(profile, self._indexes)
        self._alike = profile.thesaurus.alike | self._short.nicknames()
        self.called = self._short.forms
        self._prose = {name for name, column in profile.columns.items() if column.prose}
        self._short_spans = [self._spans_without_prose(index) for index in self._indexes]
        self._endings = tuple(profile.knowledge.language["linking"]["endings"])
        padding = (w for w in profile.lists["soft"] if len(w) >= _LONG_PADDING)
        self._clipped = {w[:at] + w[at + 1 :]: w for w in padding for at in range(1, len(w) - 1)}
        spelled = profile.knowledge.number_words.items()
        self._digits = {self._terms.term(word): [(str(number),)] for word, number in spelled}
        self.headers = Headers(profile)
        self.substances = self._substances()
        """The terms for what some rows are free of, and for such things as dairy."""
        self.matches = lru_cache(_CACHED)(self._matches)
        self._stand_ins = lru_cache(_CACHED)(self._stand_ins_of)
        self.link = lru_cache(_CACHED)(self._link)
        self.retyped = lru_cache(_CACHED)(self._retyped)
        self.repaired = lru_cache(_CACHED)(self._repaired)

    def _substances(self) -> set[str]:
        profile = self._profile
        choices = (name for name, c in profile.columns.items() if c.slot.kind == "choice")
        values = (value for name in choices for value in profile.knowledge.values.get(name, ()))
        word = "".join(profile.lists["free"])
        said = [self._terms.phrase(value) for value in values if value.endswith(word)]
        said += [p for p, senses in profile.senses.items() if not profile.flags.isdisjoint(senses)]
        return {*profile.thesaurus.kinds, *(p[0] for p in said if p[1:] == profile.free)}

    def _spans_without_prose(self, index: WordIndex) -> list[range]:
        spans: list[range] = []
        for own in (
            span for slot, span in index.columns.items() if span and slot not in self._prose
        ):
            joins = spans and spans[-1].stop == own.start
            spans.append(range(spans.pop().start, own.stop) if joins else own)
        return spans

    def is_indexed(self, term: str) -> bool:
        for index in self._indexes:  # noqa: SIM110
            if term in index.numbers:
                return True
        return False

    def are_paired(self, first: str, second: str) -> bool:
        """Whether two terms stand side by side in some short cell."""
        if not (self._short.may_hold(first) and self._short.may_hold(second)):
            return False
        for index in self._indexes:
            if cells := index.side_by_side(first, second):
                for slot, _ in index.by_slot(cells):
                    if slot not in self._prose:
                        return True
        return (first, second) in self._short.declared_pairs

    def rows_with(self, phrase: Phrase) -> int:
        """How many rows have all the terms in one cell."""
        return sum(len(set(i.rows.joined(i.holding(phrase)))) for i in self._indexes)

    def whole(self, phrase: Phrase) -> Sequence[Cell]:
        return self._short.called("".join(phrase))

    def _link(self, term: str) -> int:
        """Where one term occurs, in the tagger's words."""
        links = self._short.links
        for way in ((term,), *self._alike.get((term,), ())):
            if "".join(way) in self.called:
                return self.whole_link(self.whole(way))
            if len(way) == 1 and len(way[0]) > 2 * (way[0] != term) and way[0] in links:
                return links[way[0]]
        return tagger.IN_PROSE if self.is_indexed(term) else tagger.UNLINKED

    def whole_link(self, cells: Sequence[Cell]) -> int:
        named = self._profile.names.issuperset([cell.slot for cell in cells])
        return tagger.IS_NAME if named else tagger.IS_VALUE

    def whole_matches(self, words: Phrase, phrase: Phrase) -> list[Match]:
        """The matches of whole cells. Most words can have none, and need no search."""
        ways = [phrase, *self._other_ways(words, phrase), self._all_repaired(words, phrase)]
        if unaccented("".join(words)) in self.called or any(
            map(self.called.__contains__, map("".join, ways))
        ):
            return [match for match in self.matches(words, phrase) if match.kind == WHOLE]
        return []

    def _all_repaired(self, words: Phrase, phrase: Phrase) -> Phrase:
        return sum(map(self.repaired, words, phrase), ())

    def _matches(self, words: Phrase, phrase: Phrase) -> list[Match]:
        """Each column's best match for some words, given with their terms and without fillers."""
        best: dict[str, Match] = {}
        if (typed := unaccented("".join(words))) in self.called:
            self._offer_whole(best, self._short.called(typed), phrase, 1.0)
        self._offer(best, phrase, phrase, 1.0)
        for way in self._other_ways(words, phrase):
            self._offer(best, way, phrase, _REPHRASED)
        if not best and (repaired := self._all_repaired(words, phrase)) != phrase:
            self._offer(best, repaired, phrase, _REPAIRED)
        return list(best.values())

    def _offer(self, best: dict[str, Match], way: Phrase, phrase: Phrase, trust: float) -> None:
        """Keep the matches of one way to say a phrase, where they are a column's best so far."""
        if (joined := "".join(way)) in self.called:
            cells = self._short.called(joined)
            # The "s" that stands for "south" is not the ending of the word before it.
            apart = way != phrase and 1 in map(len, way)
            self._offer_whole(best, [c for c in cells if not apart or c.phrase == way], way, trust)
        # A code such as "or" for Oregon stands for it only as a whole cell.
        if way != phrase and (len(joined) < 3 or len("".join(phrase)) < 2):
            return
        for index, spans in zip(self._indexes, self._short_spans, strict=True):
            if not all(map(index.numbers.__contains__, way)):
                continue
            found = [(TOGETHER, index.together(way))]
            for span in spans if way[1:] and all(map(self._short.may_hold, way)) else ():
                found.append((APART, index.holding(way, span)))
            for strength, numbers in found:
                for slot, own in index.by_slot(numbers) if numbers else ():
                    kind = PROSE if slot in self._prose else strength
                    if _improves(best, slot, kind * trust):
                        rows = index.rows.total(own)
                        best[slot] = Match(slot, kind, _Numbered(index, own), rows, way, trust)

    def _offer_whole(
        self, best: dict[str, Match], cells: Sequence[Cell], way: Phrase, trust: float
    ) -> None:
        by_slot: dict[str, list[Cell]] = {}
        for cell in cells:
            by_slot.setdefault(cell.slot, []).append(cell)
        for slot, own in by_slot.items():
            if slot not in self._prose and _improves(best, slot, WHOLE * trust):
                best[slot] = Match(slot, WHOLE, own, sum([len(c.rows) for c in own]), way, trust)

    def _other_ways(self, words: Phrase, phrase: Phrase) -> list[Phrase]:
        """The phrase with a synonym, a kindred word or a compound in it."""
        alike, first = self._alike.get, phrase[0]
        ways = [*alike(phrase, ())]
        if len(phrase) == 1:
            known = first in self._short.links or phrase in self._profile.senses
            if len(first) > 3 and not known:  # People say "boards" for snowboards.
                ways += [(kind,) for kind in self._short.kinds if kind.endswith(first)]
            return ways
        for start, pair in enumerate(pairwise(phrase)) if phrase[2:] else ():
            for other in alike(pair, ()):
                ways.append(phrase[:start] + other + phrase[start + 2 :])
        for others in zip(*map(self._stand_ins, phrase), strict=True):
            for place, own in enumerate(others):
                for other in own:
                    ways.append(phrase[:place] + other + phrase[place + 1 :])
        if len(words) == 2 and len(joined := self._terms.term("".join(words))) > len(words[0]) + 1:
            ways.append((joined,))
        return ways

    def _stand_ins_of(self, term: str) -> tuple[Sequence[Phrase], Sequence[Phrase]]:
        """A term's synonyms and digits, and its kin: "environmental" and "environment"."""
        near = self._short.kin.get(term[:ROOT], ())
        kin = [(k,) for k in near if k != term and (k.startswith(term) or term.startswith(k))]
        return [*self._alike.get((term,), ()), *self._digits.get(term, ())], kin

    def _repaired(self, word: str, term: str) -> Phrase:
        """The table's terms for a word that it lacks: a synonym, a root, a slip or a short form."""
        if self.is_indexed(term) or not word.isalpha():
            return (term,)
        roots = {word.removesuffix(end): None for end in self._endings if len(word) > len(end) + 3}
        ways = [way for way in self._alike.get((term,), ()) if len("".join(way)) > 2]
        ways += [(word[:-1],)] if len(word) > 3 and word[-1] == "s" else []  # "BMWs"
        ways += [
            (self._terms.term(root + tail) or root + tail,) for root in roots for tail in ("", "e")
        ]
        for way in ways:
            if all(map(self.is_indexed, way)):
                return way
        for cut in range(3, len(word) - 2):  # "touchscreen" for "touch screen"
            if self.is_indexed(first := self._terms.term(word[:cut])):
                second = self._terms.term(word[cut:])
                if any(index.side_by_side(first, second) for index in self._indexes):
                    return first, second
        if tagger.is_common(word) or (term,) in self._profile.senses:
            return (term,)
        return (self._respelled(word) or term,)

    def _retyped(self, word: str) -> str:
        """The common word that a word is with two keys swapped or one struck twice, else itself.

        A long word of padding, such as "something", may also lack a letter.
        """
        if len(word) < 3 or not word.isalpha() or tagger.is_known(word):
            return word
        term = self._terms.term(word)
        if self.is_indexed(term) or (term,) in self._profile.senses or (term,) in self._alike:
            return word
        slips = (
            word[:at] + word[at + 1 :] if a == b else word[:at] + b + a + word[at + 2 :]
            for at, (a, b) in enumerate(pairwise(word))
        )
        return next(filter(tagger.is_common, slips), self._clipped.get(word, word))

    def _respelled(self, word: str) -> str | None:
        from rapidfuzz import process  # Imported at the first slip, to start sooner.
        from rapidfuzz.distance import OSA

        known = self._short.starting_with(word[0])
        slips = 0 if len(word) < 5 else 1 if len(word) < 9 else 2
        for form in (word, word.removesuffix("s")) if slips else ():
            if near := process.extractOne(
                form, known.keys(), scorer=OSA.distance, score_cutoff=slips
            ):
                # Another second letter makes another word: a racket is no rocket.
                is_other = form[1] != near[0][1] and form[2:] == near[0][2:]
                return None if is_other else known[near[0]]
        short = word.removesuffix("s") if word[3:] else word  # "Amps" are amplifiers.
        longer = [other for other in known if other.startswith(short)] if short[2:] else []
        return known[min(longer, key=len)] if longer else None

    def compounds(self, term: str) -> list[str]:
        """Some of the table's words that are made of a term and another word of four letters."""
        found = (
            index.spelling(own)
            for index in (self._indexes if len(term) > 3 else ())
            for own in index.ending_in(term)
            if len(own) > len(term) + 3
        )
        return list(islice(found, _MOST_COMPOUNDS))

    def spelled(self, phrase: Phrase) -> str:
        """Some terms in the table's own words."""
        return " ".join(
            next((i.spelling(t) for i in self._indexes if t in i.numbers), t) for t in phrase
        )


def _improves(best: dict[str, Match], slot: str, strength: float) -> bool:
    held = best.get(slot)
    return held is None or strength > held.kind * held.trust
