"""The constraints, questions and tests of a message that points at some number of rows."""

from mossfw.linking.access import FOREIGN
from mossfw.linking.asking import asking_words, names_a_detail
from mossfw.linking.constraints import Wish, joined
from mossfw.linking.message import Message
from mossfw.linking.profile import Column
from mossfw.linking.questions import asked_columns, kinds_of, superlative
from mossfw.linking.setting import Setting
from mossfw.linking.wishes import WishReader, findable
from mossfw.schema.dialog import Act
from mossfw.schema.values import clauses, normal, strings


class Task:
    def __init__(self, message: Message, intents: set[str], setting: Setting, rows: int) -> None:
        self._message, self._intents, self._setting, self._rows = message, intents, setting, rows

    def read(self) -> Act:
        message, intents, setting, rows = self._message, self._intents, self._setting, self._rows
        act, order = self._listing(), superlative(message, setting)
        wishes, foreign = self._wishes(order)
        act += [{"intent": FOREIGN, "slot": w.slot.name, "value": w.value} for w in foreign]
        stated = [*wishes, *([order] if order else [])]
        of_a_row = not (stated or act) and bool(rows or setting.shown)
        places = asking_words(message, intents, stated, of_a_row)
        columns = asked_columns(message, places, setting.table) if places else []
        compares = self._compares(order, alone=not (wishes or rows or act))
        if compares:
            by = {"slot": order.slot.name, "value": order.value} if order else {}
            act.append({"intent": "compare"} | by)
        if "yesno" in intents or (
            rows == 1 and intents & {"compare", "find"} and not setting.acting
        ):
            tests, wishes, columns = self._tests(wishes, columns)
            act += tests
        if order and not compares:
            wishes.append(order)
            if setting.focus and _asks_for_more(message, order):
                act.append({"intent": "beyond", "slot": order.slot.name})
        if "values" in intents and "ask" in message.roles:  # "Which types of fragrance?"
            own = {column.slot.name for column in columns}
            parts = [w for w in wishes if message.says("partitive", w.first - 1, w.first)]
            wishes = [w for w in wishes if not (w.slot.name in own and w in parts)]
        changes = self._changes(findable(wishes, message)) if wishes else []
        # The state will not show that the same search was asked for anew.
        act += [{"intent": "search"}] * (not rows and self._repeats(changes)) + changes
        if "values" in intents and wishes and "ask" not in message.roles and not message.nouns:
            return act  # "Workstations, what can you offer?" asks for no column.
        if "values" in intents and not rows:
            return act + self._values(columns, wishes)
        act += _requests(columns)
        if "yesno" in intents and not any(item["intent"] in ("verify", "request") for item in act):
            act += [] if wishes else self._untested()
        return act or self._vague_question()

    def _wishes(self, order: Wish | None) -> tuple[list[Wish], list[Wish]]:
        """The constraints, and apart from them the sums in a foreign currency."""
        intents = self._intents
        searches = intents <= {"find", "count", "list"} and not (order or self._rows)
        read = WishReader(self._message, self._setting, intents).read(
            searches or "yesno" in intents
        )
        kept = [
            w for w in read if not (order and w.slot == order.slot and "pick" in clauses(w.value))
        ]
        return [w for w in kept if w.role != FOREIGN], [w for w in kept if w.role == FOREIGN]

    def _compares(self, order: Wish | None, alone: bool) -> bool:
        """Whether rows are set side by side. A superlative `alone` may be of those in view."""
        message, setting, rows = self._message, self._setting, self._rows
        if (
            order
            and alone
            and not message.follows("excess", order.first)
            and (setting.compared or (setting.second and _is_comparative(message, order)))
        ):
            return True
        shown = len(setting.shown) if not rows or message.says("pronouns") else 0
        return rows > 1 or ("compare" in self._intents and rows + shown > 1)

    def _tests(
        self, wishes: list[Wish], columns: list[Column]
    ) -> tuple[Act, list[Wish], list[Column]]:
        """What a yes/no question tests of its row, and the wishes and columns that are left."""
        message = self._message
        tests = [wish for wish in wishes if wish.slot.table and wish.role != "drop"]
        if (
            tests
            and {"find", "ask"} <= self._intents
            and message.precedes("and_asking", tests[-1].last)
        ):
            # A search, and then a question about another row. The reply is about that row.
            message.ignore([tests[0].first, tests[-1].last])
            return [], [wish for wish in wishes if wish not in tests], columns
        flags = [column for column in columns if column.slot.kind == "flag"]
        values = joined(tests, message) | {column.slot.name: "yes" for column in flags}
        # "Is it red or blue?" is answered by the colour, and not by a yes.
        several = [name for name, value in values.items() if isinstance(value, list) and value[1:]]
        told = several if message.says("either") else []
        return (
            [
                {"intent": "verify", "slot": s, "value": v}
                for s, v in values.items()
                if s not in told
            ],
            [wish for wish in wishes if wish not in tests],
            [c for c in columns if c not in flags] + [message.profile.columns[s] for s in told],
        )

    def _repeats(self, changes: Act) -> bool:
        state, columns = self._setting.state, self._message.profile.columns
        return bool(changes) and all(
            state.get(item["slot"], "") == item.get("value") and columns[item["slot"]].slot.table
            for item in changes
        )

    def _untested(self) -> Act:
        """For a yes/no question that tests nothing. To show the row would pass for a yes."""
        message = self._message
        left = [
            p
            for p in message.content
            if p not in message.used or message.roles[p] == "w"
            if not (message.listed(p, "grammar") or p in message.nouns)
        ]
        # "Is there a website?", "does it have parking?"
        headers = [p for p in left if message.profile.is_header_word(message.words[p])]
        told = [p for p in left if names_a_detail(message, p) or (headers == left == [p])]
        if told:
            return _requests(asked_columns(message, told, self._setting.table))
        if left:
            message.ignore(left)
        return []

    def _vague_question(self) -> Act:
        """For a question that names no column: "which one?", "what's in it?", "tell me more"."""
        message = self._message
        if "ask" not in self._intents:
            return []
        columns = message.profile.of_table(self._setting.table)
        nouns = [] if self._rows else message.having("ask", "it")
        names = [column for column in columns if column.slot.kind == "name"]
        if names and any(p in message.nouns and message.follows("which", p) for p in nouns):
            message.used.update(nouns)
            return _requests(names)
        if message.holds("contents"):
            for name in ("ingredients", "description"):
                if parts := [column for column in columns if column.attribute.name == name]:
                    message.used.update(message.having("ask"))
                    return _requests(parts)
        vague = all(message.listed(place, "details") for place in message.having("ask"))
        return [{"intent": "describe"}] if vague else []

    def _values(self, columns: list[Column], wishes: list[Wish]) -> Act:
        """The request for a column's values, or for the rows' names if no column is named."""
        message = self._message
        names = [c for c in message.profile.of_table(self._setting.table) if c.slot.kind == "name"]
        first = [
            p for p in message.content if message.follows("which", p) and p not in message.nouns
        ][:1]
        leading = [column for column, _ in message.meant(first)[:1] if column in columns]
        leading = kinds_of(message) or leading
        # In "good evening, which Acme kettles do you sell?" no word asks for a column.
        if message.nouns and {"ask", "col"}.isdisjoint(message.roles):
            said = {message.terms[p] for p in message.content if p not in message.nouns}
            columns = [
                c for c in columns if said.intersection(message.profile.phrase(c.slot.label))
            ]
        asked = leading or columns or (names if not message.having("ask") else [])
        if asked and any(w.slot == asked[0].slot and isinstance(w.value, str) for w in wishes):
            return []  # The user has just given the one value.
        return [{"intent": "values", "slot": column.slot.name} for column in asked[:1]]

    def _listing(self) -> Act:
        message = self._message
        if "count" in self._intents:
            return [{"intent": "count"}]
        if "top" not in message.roles and "best" not in message.roles:
            return [{"intent": "list"}] if "list" in self._intents else []
        sizes = [a.number for a in message.amounts if message.roles[a.start] == "top"]
        # The "2 am" of "top 2 AM4 chips" has been taken for a time.
        sizes = sizes and [sizes[0] or int(next(filter(str.isdecimal, message.words), 0))]
        message.used.update(message.having("top"))
        # "The second cheapest" ends a list of two.
        ranks = (p for p in message.content if message.roles[p + 1 : p + 2] == ["best"])
        ordinals = message.profile.ordinals
        for place in (p for p in ranks if message.words[p] in ordinals and not sizes):
            sizes = [ordinals.index(message.words[place]) + 1]
            message.used.add(place)
        if sizes and sizes[0] > 1:
            return [{"intent": "list", "value": str(int(sizes[0]))}]
        return [{"intent": "list"}] if "list" in self._intents else []

    def _relents(self, wish: Wish) -> bool:
        """Whether "red is fine" takes back a "not red", and so asks for no red one."""
        held = self._setting.state.get(wish.slot.name)
        if held is None or wish.role != "w" or not self._message.precedes("is_fine", wish.last):
            return False
        if wish.slot.kind == "flag":
            return held != wish.value
        refuses = clauses(held) and clauses(held) <= {"not", "lacks", "not_about"}
        return bool(refuses) and {*map(normal, strings(wish.value))} <= {
            *map(normal, strings(held))
        }

    def _changes(self, wishes: list[Wish]) -> Act:
        act: Act = []
        if self._message.holds("is_fine"):
            wishes = [w._replace(role="drop") if self._relents(w) else w for w in wishes]
        for slot, value, role, _, _, rival, _ in wishes:
            if role == "drop":
                act.append(
                    {"intent": "drop", "slot": slot.name} | ({"value": value} if value else {})
                )
            elif rival:
                act += [
                    {"intent": "ambiguous", "slot": s.name, "value": value} for s in (slot, rival)
                ]
        kept = [wish for wish in wishes if wish.role != "drop" and not wish.rival]
        for name, value in joined(kept, self._message).items():
            intent = "change" if self._setting.state.get(name, value) != value else "inform"
            act.append({"intent": intent, "slot": name, "value": value})
        return act


def _requests(columns: list[Column]) -> Act:
    return [{"intent": "request", "slot": column.slot.name} for column in columns]


def _is_comparative(message: Message, order: Wish) -> bool:
    """As in "the cheaper one" and "which is lighter", but not "anything cheaper"."""
    return message.says("determiners", 0, order.first) and _is_graded(message, order.first)


def _asks_for_more(message: Message, order: Wish) -> bool:
    """As in "anything cheaper?" and "too expensive"."""
    graded = _is_graded(message, order.first) or message.follows("excess", order.first)
    return graded and not _is_comparative(message, order)


def _is_graded(message: Message, place: int) -> bool:
    return message.words[place].endswith("er") or message.listed(place, "comparing")
