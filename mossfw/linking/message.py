"""A message with each word's candidates, and the roles that the tagger gives them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from collections.abc import Set as AbstractSet
from itertools import pairwise

from mossfw.db.words import Cell
from mossfw.linking import tagger
from mossfw.linking.amounts import Amount, AmountReader, mark_amounts
from mossfw.linking.matcher import Match, Matcher
from mossfw.linking.profile import Column, Profile, Sense
from mossfw.linking.tagger import PLACE_OF, ROLES
from mossfw.text.terms import Phrase
from mossfw.text.tokens import split, tokenize

NAMES_IT = 0.5
"""The weight from which a word is taken to name a column."""
CLEAR = 0.7
"""The weight from which a word plainly names a column."""

BREAKS = frozenset(",.;!?")
_LONGEST_PHRASE, _SPELLED_OUT = 5, 1.2
_LONGEST_IGNORED, _MOST_IGNORED = 60, 4
# An address is one thing, though it may have a value inside.
_ADDRESS = r"(?<!\S)\S+@\S+|(?:https?://|www\.)\S+"
# So is a long code, in which letters and digits take turns.
_CODE = r"(?i)(?<![\w-])(?=[\w-]{12,80}(?![\w-]))[a-z-]*(?:\d[\d-]*[a-z][a-z-]*){3}[\w-]*"
# How much a word says about the column of a value beside it, by its role.
_HINTING = {"col": 1.0, "ask": 0.6, "w": 0.6, "not": 0.6, "do": 0.5, "it": 0.15, "name": 0.0}
_NO_LISTS: AbstractSet[str] = frozenset()
_UNTELLING = frozenset(["soft", "grammar", "asking"])
_SHORTEST_CODE = 12


class Message:
    """Words are addressed by their place in `words`."""

    def __init__(self, text: str, profile: Profile, matcher: Matcher, reader: AmountReader) -> None:
        self.profile, self.matcher, self.reader = profile, matcher, reader
        self.text = text
        self.addresses: list[str] = []
        codes = self._set_codes_aside()
        self._typed = split(self.text)
        self.words = list(map(matcher.retyped, tokenize(self.text)))
        self.terms = profile.terms.each(self.words, self.text)
        self.lists = [profile.listing.get(word, _NO_LISTS) for word in self.words]
        """The names of the language's lists that hold each word."""
        self.held = set[str]().union(*self.lists)
        """The names of the lists that hold any word or phrase of the message."""
        self._begun, self._ended = dict(enumerate(self.lists)), dict(enumerate(self.lists, 1))
        self._find_forms()
        self._spans: list[tuple[int, int]] = []
        self.content = [place for place, term in enumerate(self.terms) if term]
        """The words that are neither fillers nor punctuation."""
        self.amounts: list[Amount] = reader.find(self.words)
        self.links = [matcher.link(term) if term else tagger.UNLINKED for term in self.terms]
        for amount in self.amounts:  # The "th" of "40th" is not Thailand.
            if self.says("ordinal_endings", amount.end, amount.end + 1):
                self.links[amount.end] = tagger.UNLINKED
        self.senses: list[dict[str, Sense]] = [{} for _ in self.words]
        """The columns that each word may mean."""
        self.nouns: dict[int, str] = {}
        """The table whose rows a word names."""
        self._link_phrases()
        for place in self.content:
            if self.links[place] < tagger.IN_VALUE and len(self.words[place]) > 3:
                self._link_loosely(place)
            if self.senses[place] and self.precedes("idle_before", place):
                self.senses[place] = {}  # What is "worth knowing" has no price.
        self.spelled = self._link_headers()
        """The words of whole headers."""
        self.odds, self.roles, self.intent_odds = self._tags()
        self.wished = [sum(row[tagger.OF_WISHES]) for row in self.odds]
        """How likely each word is to state a wish."""
        for place in self.spelled:
            if self.roles[place] in (*tagger.BOUNDS, "top", "nth"):
                self.give(place, "col")
        self.used: set[int] = set()
        """The words that have been accounted for."""
        self.ignored = [code[:_LONGEST_IGNORED] for code in codes[:_MOST_IGNORED]]
        """What looked like a wish or a question, and fits nothing."""
        self.doubts: list[float] = []
        """The probability of each choice that was made in reading it."""

    def _set_codes_aside(self) -> list[str]:
        """Take addresses and codes out of the text, and return the codes."""
        text, codes = self.text, []
        if "@" in text or "://" in text or "www." in text:
            self.addresses, self.text = re.findall(_ADDRESS, text), re.sub(_ADDRESS, "@", text)
        if max(map(len, text.split()), default=0) >= _SHORTEST_CODE:
            codes = [code for code in re.findall(_CODE, text) if not self._is_in_a_cell(code)]
        if codes:
            self.text = re.sub(_CODE, lambda code: "" if code[0] in codes else code[0], self.text)
            self.addresses += codes
        self.text = self.text if self.text.strip() else "@"
        return codes

    def _find_forms(self) -> None:
        """Note where the lists' phrases of two or three words begin and end."""
        words, profile = self.words, self.profile
        for start, pair in enumerate(pairwise(words)):
            for end in (
                range(start + 2, min(start + 3, len(words)) + 1) if pair in profile.openers else ()
            ):
                if names := profile.listing.get(" ".join(words[start:end])):
                    self.held |= names
                    self._begun[start] = self._begun[start] | names
                    self._ended[end] = self._ended[end] | names

    def _is_in_a_cell(self, code: str) -> bool:
        phrase = self.profile.terms.phrase(code)
        words = tuple(word for word in tokenize(code) if self.profile.terms.term(word))
        return len(words) == len(phrase) and bool(self.matcher.matches(words, phrase))

    def _link_phrases(self) -> None:
        profile, content, called = self.profile, self.content, self.matcher.called
        terms = tuple(filter(None, self.terms))
        for start, joined in enumerate(terms):
            if (own := (joined,)) in profile.senses and joined[1:]:
                self._add_senses(content[start], profile.senses[own], 1.0)
            if own in profile.nouns:
                self.nouns[content[start]] = profile.nouns[own]
            known = terms[start : start + 2] in profile.pairs
            for end, term in enumerate(terms[start + 1 : start + _LONGEST_PHRASE], start + 2):
                joined += term
                if known or joined in called:
                    self._link_phrase(terms[start:end], content[start:end])

    def _link_phrase(self, phrase: Phrase, places: list[int]) -> None:
        profile = self.profile
        if senses := profile.senses.get(phrase):
            for place in places:
                self._add_senses(place, senses, 0.85 + 0.15 * len(phrase))
        if phrase in profile.nouns:
            self.nouns |= dict.fromkeys(places, profile.nouns[phrase])
        if cells := self.matcher.whole(phrase) or self._rephrased(phrase):
            for place in places:
                self.links[place] = max(self.links[place], self.matcher.whole_link(cells))

    def _rephrased(self, phrase: Phrase) -> Sequence[Cell]:
        ways = self.profile.thesaurus.alike.get(phrase, ())
        return next(filter(None, map(self.matcher.whole, ways)), [])

    def _link_headers(self) -> set[int]:
        """The places of whole headers, whose words then mean no other column and no amount."""
        spelled: set[int] = set()
        for places, slot in self.matcher.headers.spans(self.words, self.content):
            if any(a.end <= places[0] < a.stop for a in self.amounts):
                continue  # The "g" of "10 g and sugar below 5" belongs to the number.
            inside = [a for a in self.amounts if a.start in places]
            self.amounts = [amount for amount in self.amounts if amount not in inside]
            for place in places:
                held = self.senses[place].get(slot, Sense(0))
                self.senses[place] = {slot: held._replace(weight=max(held.weight, _SPELLED_OUT))}
            spelled.update(places)
        return spelled

    def _link_loosely(self, place: int) -> None:
        """Allow for a header's abbreviations, and for a slip of the hand."""
        word = self.words[place]
        if not word.isalpha():
            return
        if senses := self.profile.senses_of(word, self.links[place] < tagger.IN_NAME):
            self._add_senses(place, senses, 1)
        elif not (self.links[place] or self.senses[place] or tagger.is_known(word)):
            meant = self.matcher.repaired(word, self.terms[place])
            self.links[place] = self.matcher.link(meant[0])
            if meant in self.profile.nouns:
                self.nouns[place] = self.profile.nouns[meant]

    def _add_senses(self, place: int, senses: dict[str, Sense], factor: float) -> None:
        held, bonuses = self.senses[place], self.profile.forms.get(self.words[place], {})
        if factor == 1 and not (held or bonuses):
            held.update(senses)
            return
        for slot, (weight, direction) in senses.items():
            old = held.get(slot, (0, 0))
            held[slot] = Sense(
                max(weight * factor + bonuses.get(slot, 0), old[0]), old[1] or direction
            )

    def _tags(self) -> tagger.Tags:
        kinds = [tagger.PLAIN] * len(self.words)
        for place in self.content:
            if place in self.nouns:
                kinds[place] = tagger.NOUN
            elif self.senses[place]:
                kinds[place] = tagger.FLAG_WORD if self.is_flag(place) else tagger.COLUMN_WORD
        mark_amounts(kinds, self.amounts)
        paired = [False] * len(self.words)
        for left, right in pairwise(self.content):
            if self.matcher.are_paired(self.terms[left], self.terms[right]):
                paired[left] = paired[right] = True
        return tagger.tag(self._typed, self.words, tagger.Clues(self.links, kinds, paired))

    def is_flag(self, place: int) -> bool:
        """Whether a word names a column of yes and no."""
        flags, senses = self.profile.flags, self.senses[place]
        if flags.isdisjoint(senses):
            return False
        least = max([0.5, *(sense.weight - 0.35 for sense in senses.values())])
        return any(slot in flags and sense.weight > least for slot, sense in senses.items())

    def _mean_odds(self, places: Collection[int]) -> list[float]:
        rows = [self.odds[place] for place in places]
        return [sum(own) / len(rows) for own in zip(*rows, strict=True)] if rows[1:] else rows[0]

    def role_odds(self, places: Collection[int], among: Iterable[str]) -> float:
        """How likely some words are, on average, to have one of the roles."""
        odds = self._mean_odds(places)
        return sum([odds[PLACE_OF[role]] for role in among])

    def role_of(self, places: Collection[int], among: Sequence[str]) -> tuple[str, float]:
        """The likeliest of some roles for some words together, with its share of those roles."""
        mean = self._mean_odds(places)
        odds = [mean[PLACE_OF[role]] + 1e-9 for role in among]
        return among[odds.index(best := max(odds))], best / sum(odds)

    def give(self, place: int, role: str) -> None:
        """Move the probability of a word's role to another."""
        odds, old = self.odds[place], PLACE_OF[self.roles[place]]
        moved, odds[old] = odds[old], 0
        odds[PLACE_OF[role]] += moved
        self.roles[place] = role

    def having(self, *roles: str) -> list[int]:
        """The unused content words with any of the roles."""
        if {*roles}.isdisjoint(self.roles):
            return []
        return [p for p in self.content if self.roles[p] in roles and p not in self.used]

    def listed(self, place: int, *lists: str) -> bool:
        """Whether a word is in any of the language's lists of those names."""
        return not self.lists[place].isdisjoint(lists)

    def says(self, name: str, start: int = 0, end: int | None = None) -> bool:
        """Whether the words, or some of them, hold one from the language's list of that name."""
        return name in self.held and not self.profile.lists[name].isdisjoint(
            self.words[max(0, start) : end]
        )

    def follows(self, name: str, place: int) -> bool:
        """Whether a word comes right after a phrase from the language's list of that name."""
        return name in self._ended.get(place, _NO_LISTS)

    def holds(self, name: str) -> bool:
        """Whether the message has a phrase from the language's list of that name."""
        return name in self.held

    def precedes(self, name: str, place: int) -> bool:
        return name in self._begun.get(place + 1, _NO_LISTS)

    def ends_named(self) -> list[str]:
        """The ends of a range that the words for a column name, as in "the starting salary"."""
        named = [place for place, role in enumerate(self.roles) if role in ("col", "ask")]
        return [
            e for e in ("min", "max") if e in self.held and any(self.listed(p, e) for p in named)
        ]

    def touches_next(self, place: int) -> bool:
        """Whether no space was typed after a word."""
        return self._span(place)[1] == self._span(place + 1)[0]

    def recast(self, places: Iterable[int], role: str) -> None:
        """Give some words a role for certain, whatever the tagger thinks."""
        for place in places:
            self.odds[place] = [float(other == role) for other in ROLES]
            self.roles[place], self.wished[place] = role, float(role in tagger.WISHES)

    def is_soft(self, place: int) -> bool:
        word, soft = self.words[place], self.profile.lists["soft"]
        return word in soft or word.removesuffix("s") in soft

    def is_padding(self, place: int) -> bool:
        """Whether a word is the table's own noun, or one such as "nice"."""
        return place in self.nouns or self.is_soft(place)

    def is_telling(self, place: int) -> bool:
        """Whether a word could narrow a search: it is no padding, grammar or column's name."""
        return (
            _UNTELLING.isdisjoint(self.lists[place])
            and not (self.senses[place] or place in self.nouns)
            and self.words[place].removesuffix("s") not in self.profile.lists["soft"]
        )

    def runs(self, places: Iterable[int], across: Collection[str] = ()) -> Iterator[list[int]]:
        """The places, split wherever a word other than those in `across` stands between two."""
        run: list[int] = []
        for place in places:
            if (
                run
                and run[-1] + 1 < place
                and not all(word in across for word in self.words[run[-1] + 1 : place])
            ):
                yield run
                run = []
            run.append(place)
        yield from [run] if run else []

    def matches(self, places: list[int], only_whole: bool = False) -> list[Match]:
        find = self.matcher.whole_matches if only_whole else self.matcher.matches
        if len(places) == 1:
            return find((self.words[places[0]],), (self.terms[places[0]],))
        return find(
            (*map(self.words.__getitem__, places),), (*map(self.terms.__getitem__, places),)
        )

    def hints(self, first: int, last: int, stops: Collection[int] = ()) -> dict[str, float]:
        """How strongly the words around a span point at each column. None counts past a stop."""
        left, right = -1, len(self.words)
        for stop in stops:
            left = stop if left < stop < first else left
            right = stop if last < stop < right else right
        found: dict[str, float] = {}
        for place in self.content:
            if self.senses[place] and left < place < right and not first <= place <= last:
                distance = first - place if place < first else place - last
                share = 0.88 ** (distance - 1) * _HINTING.get(self.roles[place], 0.3)
                start, end = (place, first) if place < first else (first, place)
                share *= 1 if BREAKS.isdisjoint(self.words[start + 1 : end + 1]) else 0.4
                share *= 0.3 if place in self.used else 1
                for slot, sense in self.senses[place].items():
                    old, new = found.get(slot, 0), share * sense.weight
                    found[slot] = max(old, new) + 0.4 * min(old, new)
        return found

    def meant(self, places: Iterable[int]) -> list[tuple[Column, float]]:
        """The columns that some words may name, the likeliest first."""
        scores: dict[Column, float] = {}
        for place in places:
            share = 0.35 if place in self.nouns or self.listed(place, "asking") else 1
            for slot, sense in self.senses[place].items():
                column = self.profile.columns[slot]
                scores[column] = scores.get(column, column.prior / 4) + share * sense.weight
        return sorted(scores.items(), key=lambda pair: -pair[1])

    def typed(self, first: int, last: int) -> str:
        """Some words as the user typed them."""
        return " ".join(self.text[self._span(first)[0] : self._span(last)[1]].split())

    def _span(self, place: int) -> tuple[int, int]:
        """Where a word starts and ends in the text."""
        at = 0
        for token in () if self._spans else self._typed:
            start = max(self.text.find(token, at), at)
            self._spans.append((start, at := start + len(token)))
        return self._spans[place]

    def ignore_amount(self, amount: Amount) -> None:
        """Note an amount that fits nothing, with the words that say what it is of."""
        begin, stop = amount.begin, amount.stop
        if self.follows("aged", stop + 1) or stop in self.having("col"):
            stop += 1
        elif not amount.units:
            stop += stop in self.having("w") and self.links[stop] < tagger.IS_VALUE
        if self.follows("groups", begin):
            begin -= 2
        elif stop - begin == 1 and begin:  # A bare "8" says too little.
            begin -= 1
        self.ignore(list(range(begin, stop)))

    def ignore(self, places: list[int]) -> None:
        """Note some words for the reply to name."""
        self.used.update(places)
        words = self.typed(places[0], places[-1])[:_LONGEST_IGNORED].strip()
        if words not in self.ignored and len(self.ignored) < _MOST_IGNORED:
            self.ignored.append(words)
