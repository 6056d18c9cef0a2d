"""Reads a tagged message as the user's act."""

from mossfw.linking.account import ignore_leftovers
from mossfw.linking.constraints import FOREIGN, Wish, joined
from mossfw.linking.message import CLEAR, Message, Setting
from mossfw.linking.names import QUESTIONS, named_rows
from mossfw.linking.profile import Column
from mossfw.linking.questions import asked_columns, superlative
from mossfw.linking.tagger import is_common
from mossfw.linking.wishes import WishReader, findable
from mossfw.schema.dialog import Act
from mossfw.schema.values import DONTCARE, clauses

# The act's intent for each of the tagger's that needs no more reading.
_MOVES = {"restart": "restart", "another": "alternative", "more": "more", "back": "back"}
_MOVES |= {"yes": "affirm", "no": "deny", "help": "help", "human": "human"}
_SOCIAL = {"ok": "acknowledge", "greet": "greet", "thanks": "thanks", "bye": "bye"}
_NEED_A_SUBJECT = frozenset(
    ["count", "list", "compare", "describe", "affirm", "deny", "alternative"]
)
_ASKING = frozenset(["ask", "compare", "values"])


def read_act(message: Message, intents: set[str], action: str | None, setting: Setting) -> Act:
    """`action` is the domain's action that the message asks for."""
    if "out" in intents and not action:
        return [{"intent": "unclear"}]
    if "more" in intents and len(setting.shown) == 1 and message.says("telling"):
        intents = intents - {"more"} | {"ask"}
    act: Act = [{"intent": _MOVES[intent]} for intent in _MOVES if intent in intents]
    act += [{"intent": action}] if action else []
    rows = _places_in_list(message) if setting.shown else []
    rows += [
        {"intent": "inform", "slot": row.slot.name, "value": row.name, "row": row.key}
        for row in named_rows(message, intents, setting)
    ]
    if named := [message.profile.columns[row["slot"]].slot for row in rows if "slot" in row]:
        setting = setting._replace(table=named[0].table)
    if intents & QUESTIONS == {"yesno"} and not (rows or setting.shown or message.ignored):
        intents = intents - {"yesno"} | {"find"}  # With no row in view, it asks if there is one.
    if intents == {"ask"} and not (rows or setting.shown) and message.says("overall"):
        intents = {"values"}
    if (
        "values" in intents
        and setting.shown
        and (
            len(message.content) == 1
            or (message.intent_odds["ask"] > message.intent_odds["values"])
        )
    ):
        intents = intents - {"values"} | {"ask"}
    if intents == {"find"} and not rows and _asks_for_values(message):
        intents = {"values"}
    if intents == {"count"} and len(setting.shown) == 1 and _counts_a_cell(message):
        intents = {"ask"}
    # A question about an unknown row must not be answered for another.
    if rows or not (message.ignored and intents & QUESTIONS):
        act += rows + _Task(message, intents, setting, len(rows)).read()
        ignore_leftovers(message, intents, act)
    if (
        message.intent_odds["out"] > 0.4
        and act
        and all(clauses(item.get("value", "")) == {"about"} for item in act)
    ):
        return [{"intent": "unclear"}]  # A word of some description does not make it on topic.
    if message.ignored and all(
        item["intent"] in _NEED_A_SUBJECT
        or ("best" not in message.roles and clauses(item.get("value", "")) == {"pick"})
        for item in act
    ):
        act = [{"intent": "unclear"}]
    if not act and "find" in intents and (unknown := _unknown_subject(message)):
        message.ignore(unknown)
        act = [{"intent": "unclear"}]
    act += [{"intent": "ignore", "value": words} for words in message.ignored]
    return act or _without_content(message, intents, setting)


def _unknown_subject(message: Message) -> list[int]:
    """What a search with no other wish is for: "do you sell watches?", "a car in Oslo"."""
    things = [] if message.nouns else message.having("it")
    places = [
        p
        for p in message.having("other")
        if message.follows("placing", p) and not is_common(message.words[p])
    ]
    return [place for place in (*things, *places) if message.is_telling(place)][:1]


def _is_comparative(message: Message, order: Wish) -> bool:
    """As in "the cheaper one" and "which is lighter", but not "anything cheaper"."""
    word = message.words[order.first]
    definite = message.says("determiners", 0, order.first)
    return definite and (word.endswith("er") or message.listed(order.first, "comparing"))


def _asks_for_values(message: Message) -> bool:
    """As in "which states have a resort with 30 lifts?"."""
    plural = (p for p in message.having("ask") if message.words[p][-1] == "s")
    asked = [p for p in plural if message.follows("which", p) and p not in message.nouns]
    return any(column.slot.kind == "choice" for column, _ in message.meant(asked)[:1])


def _counts_a_cell(message: Message) -> bool:
    """Whether a bare "how many …?" after a row is about one of its numbers."""
    rest = [p for p in message.content if not message.listed(p, "grammar", "asking")]
    meant = (column for column, score in message.meant(rest)[:1] if score > 0.3)
    if (
        len(rest) != 1
        or message.says("auxiliaries")
        or not any(c.measure in ("count", "") and c.slot.kind == "number" for c in meant)
    ):
        return False
    message.recast(rest, "ask")
    return True


def _without_content(message: Message, intents: set[str], setting: Setting) -> Act:
    if "any" in intents:
        act = [{"intent": "inform", "slot": slot, "value": DONTCARE} for slot in setting.asked]
        return act or [{"intent": "acknowledge"}]
    if social := [{"intent": _SOCIAL[intent]} for intent in _SOCIAL if intent in intents]:
        return social
    searches = (
        "find" in intents
        and (message.nouns or message.used or "it" in message.roles)
        and not any(message.senses[p] and not message.is_padding(p) for p in message.having("col"))
    )
    return [{"intent": "find" if searches else "unclear"}]


def _places_in_list(message: Message) -> Act:
    """References to what was shown, as in "the second one". The last is -1."""
    act: Act = []
    for place in message.having("nth"):
        word, ordinals = message.words[place], message.profile.ordinals
        number = next((amount.number for amount in message.amounts if amount.start == place), 0)
        number = ordinals.index(word) + 1 if word in ordinals else number
        if number := -1 if message.listed(place, "last") else int(number):
            act.append({"intent": "nth", "value": str(number)})
        message.used.add(place)
    return act


class _Task:
    """The constraints, questions and tests of a message that points at some number of rows."""

    def __init__(self, message: Message, intents: set[str], setting: Setting, rows: int) -> None:
        self._message, self._intents, self._setting, self._rows = message, intents, setting, rows

    def read(self) -> Act:
        message, intents, rows = self._message, self._intents, self._rows
        act = self._listing()
        order = superlative(message, self._setting)
        searches = intents <= {"find", "count", "list"} and not (order or rows)
        wishes = WishReader(message, self._setting, intents).read(searches or "yesno" in intents)
        wishes = [
            w for w in wishes if not (order and w.slot == order.slot and "pick" in clauses(w.value))
        ]
        foreign = [wish for wish in wishes if wish.role == FOREIGN]
        wishes = [wish for wish in wishes if wish not in foreign]
        act += [{"intent": FOREIGN, "slot": w.slot.name, "value": w.value} for w in foreign]
        columns = self._columns([*wishes, *([order] if order else [])], bool(act))
        shown = len(self._setting.shown) if not rows or message.says("pronouns") else 0
        of_two = order and self._setting.second and _is_comparative(message, order)
        goes_on = (self._setting.compared or of_two) and order and not (wishes or rows or act)
        if rows > 1 or goes_on or ("compare" in intents and rows + shown > 1):
            act.append(
                {"intent": "compare"}
                | ({"slot": order.slot.name, "value": order.value} if order else {})
            )
        elif order:
            wishes.append(order)
        if "yesno" in intents or (
            rows == 1 and intents & {"compare", "find"} and not self._setting.acting
        ):
            tests = [
                wish
                for wish in wishes
                if wish.slot.table and wish.role != "drop" and wish is not order
            ]
            flags = [column for column in columns if column.slot.kind == "flag"]
            values = joined(tests, message) | {column.slot.name: "yes" for column in flags}
            # "Is it red or blue?" is answered by the colour, and not by a yes.
            for slot in [
                s
                for s, value in values.items()
                if isinstance(value, list) and value[1:] and message.says("either")
            ]:
                columns.append(message.profile.columns[slot])
                del values[slot]
            act += [{"intent": "verify", "slot": slot, "value": v} for slot, v in values.items()]
            wishes = [wish for wish in wishes if wish not in tests]
            columns = [column for column in columns if column not in flags]
        if "values" in intents and "ask" in message.roles:  # "Which types of fragrance?"
            own = {column.slot.name for column in columns}
            wishes = [
                w
                for w in wishes
                if not (w.slot.name in own and message.says("partitive", w.first - 1, w.first))
            ]
        changes = self._changes(wishes if "count" in intents else findable(wishes, message))
        if (
            changes
            and not rows
            and all(
                self._setting.state.get(i["slot"], "") == i.get("value")
                and message.profile.columns[i["slot"]].slot.table
                for i in changes
            )
        ):
            act.append({"intent": "search"})  # The state will not show that it was asked anew.
        act += changes
        if "values" in intents and wishes and "ask" not in message.roles and not message.nouns:
            return act  # "Workstations, what can you offer?" asks for no column.
        if "values" in intents and not rows:
            return act + self._values(columns, wishes)
        return self._with_questions(act, columns, wishes)

    def _values(self, columns: list[Column], wishes: list[Wish]) -> Act:
        """The request for a column's values, or for the rows' names if no column is named."""
        message = self._message
        names = [c for c in message.profile.of_table(self._setting.table) if c.slot.kind == "name"]
        first = [
            p for p in message.content if message.follows("which", p) and p not in message.nouns
        ][:1]
        leading = [column for column, _ in message.meant(first)[:1] if column in columns]
        asked = leading or columns or (names if not message.having("ask") else [])
        if asked and any(w.slot == asked[0].slot and isinstance(w.value, str) for w in wishes):
            return []  # The user has just given the one value.
        return [{"intent": "values", "slot": column.slot.name} for column in asked[:1]]

    def _with_questions(self, act: Act, columns: list[Column], wishes: list[Wish]) -> Act:
        """The act with what is asked of the row in view."""
        message, intents, rows = self._message, self._intents, self._rows
        act += [{"intent": "request", "slot": column.slot.name} for column in columns]
        if "yesno" in intents and not any(item["intent"] in ("verify", "request") for item in act):
            left = [
                p
                for p in message.content
                if p not in message.used or message.roles[p] == "w"
                if not (message.listed(p, "grammar") or p in message.nouns)
            ]
            told = [
                p
                for p in left
                if any(
                    c.slot.kind == "text" and not c.prose
                    for c, score in message.meant([p])[:1]
                    if score > CLEAR
                )
            ]
            if told and not wishes:  # "Do they have a website?"
                asked = asked_columns(message, told, self._setting.table)
                act += [{"intent": "request", "slot": column.slot.name} for column in asked]
            elif left and not wishes:  # Showing the row would pass for a yes.
                message.ignore(left)
        name = message.profile.knowledge.domain.name_slot.get(self._setting.table or "")
        nouns = message.having("ask", "it") if "ask" in intents and not (act or rows) else []
        if name and any(p in message.nouns and message.follows("which", p) for p in nouns):
            message.used.update(nouns)  # "Which one is that?" asks for its name.
            act.append({"intent": "request", "slot": name.name})
        vague = all(message.listed(place, "details") for place in message.having("ask"))
        describes = "ask" in intents and vague
        if describes and not act and message.holds("contents"):
            own = message.profile.of_table(self._setting.table)
            act = [
                {"intent": "request", "slot": c.slot.name}
                for c in own
                if c.attribute.name == "ingredients"
            ]
        return act or ([{"intent": "describe"}] if describes else [])

    def _listing(self) -> Act:
        message = self._message
        if "count" in self._intents:
            return [{"intent": "count"}]
        sizes = [a.number for a in message.amounts if message.roles[a.start] == "top"]
        # The "2 am" of "top 2 AM4 chips" has been taken for a time.
        sizes = sizes and [sizes[0] or int(next(filter(str.isdecimal, message.words), 0))]
        message.used.update(message.having("top"))
        if sizes and sizes[0] > 1:
            return [{"intent": "list", "value": str(int(sizes[0]))}]
        return [{"intent": "list"}] if "list" in self._intents else []

    def _columns(self, wishes: list[Wish], lists: bool) -> list[Column]:
        """The columns that are asked for."""
        message, intents = self._message, self._intents
        if (
            intents & _ASKING
            or message.having("ask")
            or (not (wishes or lists) and (self._rows or self._setting.shown))
        ):
            places = message.having("ask", "col") if intents.isdisjoint(_SOCIAL) else []
            others = message.having("other", "w", "it") if intents & {"ask", "compare"} else []
            places = sorted(
                places
                + [
                    p
                    for p in others
                    if message.profile.is_header_word(message.words[p])
                    and message.senses[p]
                    and not (message.is_padding(p) or message.listed(p, "grammar"))
                ]
            )
            # In "its rating and kind" a word as slight as "kind" is asked for too.
            leads = {p + 1 for p in message.content if message.listed(p, "possessives")}
            leads |= {
                p + 2
                for p in places
                if message.says("parts", p + 1, p + 2) or message.words[p + 1 : p + 2] == [","]
            }
            listed = (p for p in others if p in leads and not message.says("partitive", p, p + 2))
            places = sorted({*places, *(p for p in listed if message.senses[p])})
            places = [p for p in places if message.senses[p] or p not in message.nouns]
            if not places and intents & _ASKING and "best" not in message.roles:
                places = [p for p in message.having("other", "w", "it") if message.senses[p]]
        elif message.words[-1] == "?" and "find" in intents:
            # "The Kodiaq, engine size?" asks for a column that no wish is about.
            slots = {wish.slot.name for wish in wishes}
            named = (place for place in message.having("col") if message.senses[place])
            places = [place for place in named if slots.isdisjoint(message.senses[place])]
        else:
            places = [place for place in message.having("col", "other") if self._is_told(place)]
            places = places if self._intents.isdisjoint(_SOCIAL) and wishes else []
        # In "in a white colour" the column's name belongs to the value.
        labels = [
            place
            for place in places
            for wish in wishes
            if wish.slot.name in message.senses[place]
            and "pick" not in clauses(wish.value)
            and (0 < wish.first - place < 5 or place == wish.last + 1)
            and not message.listed(place, "asking")
            and "values" not in intents
        ]
        message.used.update(labels)
        places = [place for place in places if place not in labels]
        return asked_columns(message, places, self._setting.table)

    def _is_told(self, place: int) -> bool:
        """Whether a word names a column, such as an address, that is asked for and not searched."""
        message = self._message
        if not (message.senses[place] and message.profile.is_header_word(message.words[place])):
            return False
        column, score = message.meant([place])[0]
        plain = column.slot.kind == "text" and not (column.slot.searchable or column.prose)
        owned = (
            message.says("determiners", place - 3, place) or message.listed(place - 1, "articles")
        ) and message.says("owners", place + 1, place + 5)
        return score > CLEAR and plain and owned

    def _changes(self, wishes: list[Wish]) -> Act:
        act: Act = []
        for slot, value, role, _, _, rival in wishes:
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
