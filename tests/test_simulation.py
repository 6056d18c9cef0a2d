"""The simulated user, its phrase bank and the demo domain."""

import datetime
from random import Random

import pytest

from mossfw import ActionSpec, DataError, Domain, Slot, Table, TableSpec, is_value, key
from mossfw.builtin import demo
from mossfw.data.simulation.columns import enrich, has_phrases
from mossfw.data.simulation.grammar import Grammar, lines, partition
from mossfw.data.simulation.user import Simulator
from mossfw.schema.values import merge
from mossfw.text.language import load_language

ENGLISH = load_language("en")


def tabled(domain, rows):
    return domain, {name: Table(name, domain.columns(name), rows[name]) for name in rows}


def restaurants():
    corpus = demo.load(None)
    return tabled(corpus.domain, corpus.tables)


def laptops():
    kinds = {
        "model": "name", "brand": "choice", "finish": "choice", "price": "number",
        "ram_gb": "number", "weight_kg": "number", "ports": "number", "has_touchscreen": "flag",
        "description": "text",
    }  # fmt: skip
    cells = [
        (f"Zenit {n}", ["Acer", "Dell", "HP"][n % 3], ["matte", "glossy"][n % 2], 399 + 70 * n,
         8 << n % 3, 1 + n / 10, n % 5, n % 2, "A laptop.")
        for n in range(20)
    ]  # fmt: skip
    slots = tuple(Slot(name, kind, "laptops") for name, kind in kinds.items())
    domain = Domain("shop", slots, (TableSpec("laptops", "laptop"),))
    return tabled(domain, {"laptops": [dict(zip(kinds, row, strict=True)) for row in cells]})


def town():
    kinds = {"name": "name", "area": "choice", "stars": "number", "phone": "text"}
    nouns = ("hotel", "museum")
    slots = tuple(Slot(f"{n}.{column}", kind, n) for n in nouns for column, kind in kinds.items())
    rows = {
        noun: [
            {"name": f"{noun[0]}ilbry {n}", "area": area, "stars": n + 2, "phone": "555-0100"}
            for n, area in enumerate(["north", "south", "centre"])
        ]
        for noun in nouns
    }
    return tabled(Domain("town", slots, tuple(TableSpec(n, n) for n in nouns)), rows)


def helpdesk():
    domain = Domain(
        "helpdesk",
        (Slot("device", values=("printer", "router")), Slot("problem", "text")),
        actions=(ActionSpec("open_ticket", ("device", "problem"), "open a ticket"),),
        phrasings={"opening_hours": ("when are you open (roughly)?",)},
    )
    return domain, {}


def empty():
    return Domain("empty"), {}


def bot_act(domain, rng):
    """Any act at any time: the user must cope with a bot that is wrong."""
    intent = rng.choice(
        ["request", "request", "offer", "offer", "inform", "count", "nooffer", "exhausted",
         "confirm", "done", "failed", "cancelled", "clarify", "handoff", "greet", "reqmore"]
    )  # fmt: skip
    askable = [slot.name for slot in domain.slots if slot.searchable or not slot.table]
    if askable and intent == "request":
        return [{"intent": intent, "slot": rng.choice(askable)}]
    if askable and intent == "nooffer":
        return [{"intent": intent}, {"intent": "relax", "slot": rng.choice(askable)}]
    return [{"intent": intent}]


def dialogs(world, count=300, held_out=False):
    """Lists of (the bot's act, the user's reaction)."""
    domain, tables = world()
    simulator, rng = Simulator(domain, tables, ENGLISH, held_out), Random(0)
    for _ in range(count):
        user, act, pairs = simulator.user(rng), [], []
        while turn := user.say({"system_act": act} if act else None):
            pairs.append((act, turn))
            act = bot_act(domain, rng)
        yield pairs


def informs(world):
    for dialog in dialogs(world):
        for _, turn in dialog:
            for item in turn.labels["user_act"]:
                if item["intent"] == "inform":
                    yield item["slot"], item["value"], turn.user


def test_the_same_seed_gives_the_same_dialogs():
    assert list(dialogs(restaurants, 40)) == list(dialogs(restaurants, 40))


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("world", [restaurants, laptops, town, helpdesk, empty])
def test_the_state_follows_from_the_acts(world, held_out):
    domain, _ = world()
    for dialog in dialogs(world, held_out=held_out):
        state = {}
        for _, turn in dialog:
            act = turn.labels["user_act"]
            for item in act:
                if item["intent"] == "restart":
                    state = {}
                elif item["intent"] == "inform" and domain.slot[item["slot"]].kind != "name":
                    assert is_value(item["value"])
                    state[item["slot"]] = merge(state.get(item["slot"]), item["value"])
            assert turn.labels["state"] == state
            assert turn.labels["requests"] == [i["slot"] for i in act if i["intent"] == "request"]
            assert act and turn.user and not set(turn.user) & set("{}<>[]|")


def test_values_that_must_be_copied_are_in_the_text():
    foods = restaurants()[1]["restaurants"].values["food"]
    copied = [
        (slot, value, text)
        for slot, value, text in informs(restaurants)
        if isinstance(value, str) and value != "dontcare"
        if slot in ("people", "date", "time") or (slot == "food" and key(value) not in foods)
    ]
    assert {slot for slot, _, _ in copied} == {"food", "people", "date", "time"}
    assert [row for row in copied if key(row[1]) not in key(row[2])] == []


def test_a_product_table_gets_every_kind_of_condition():
    said = list(informs(laptops))
    clauses = {name for _, value, _ in said if isinstance(value, dict) for name in value}
    assert clauses == {"not", "min", "max", "pick"}
    assert {v for s, v, _ in said if s == "has_touchscreen"} == {"yes", "no", "dontcare"}


def turns_with(world, *phrases):
    turns = (turn for dialog in dialogs(world, 1500) for _, turn in dialog)
    return [turn for turn in turns if any(phrase in turn.user for phrase in phrases)]


def test_a_value_can_be_implied():
    turns = turns_with(restaurants, "want to spend much", "break the bank", "on a tight budget")
    assert {turn.labels["state"]["pricerange"] for turn in turns} == {"cheap"}


@pytest.mark.parametrize(
    ("world", "slots"),
    [(restaurants, ["outdoor_seating", "delivery", "address"]), (laptops, ["description"])],
)
def test_tell_me_more_asks_for_what_an_offer_leaves_out(world, slots):
    turns = turns_with(world, "tell me more about it")
    assert turns and all(set(slots) <= set(turn.labels["requests"]) for turn in turns)


def test_a_question_is_unanswerable_only_where_no_column_holds_it():
    def with_parking():
        slots = (Slot("name", "name", "inns"), Slot("parking", "flag", "inns"))
        domain = Domain("inns", slots, (TableSpec("inns", "inn"),))
        return tabled(domain, {"inns": [{"name": "Ilbry", "parking": "yes"}]})

    for world, unclear in ((restaurants, True), (with_parking, False)):
        turns = turns_with(world, "have parking", "is there parking")
        assert {turn.labels["user_act"] == [{"intent": "unclear"}] for turn in turns} == {unclear}


def test_several_tables_are_all_spoken_of():
    assert {slot.split(".")[0] for slot, _, _ in informs(town)} == {"hotel", "museum"}


def test_a_domain_without_a_table_has_its_own_intents():
    acts = [turn.labels["user_act"] for dialog in dialogs(helpdesk) for _, turn in dialog]
    assert {"open_ticket", "opening_hours"} <= {item["intent"] for act in acts for item in act}


def test_held_out_phrasings_are_kept_from_training():
    for rule in (*ENGLISH["phrasings"].values(), ENGLISH["off_topic"]):
        trained, held = partition(rule, False), partition(rule, True)
        if len(lines(rule)) >= 6:
            assert sorted(trained + held) == sorted(lines(rule))
            assert len(held) == len(lines(rule)) // 6


def test_every_rule_that_a_pattern_calls_exists():
    def texts(node):
        if isinstance(node, dict):
            return [pair for name, child in node.items() for pair in [name, *texts(child)]]
        return lines(node)

    bank = texts({name: ENGLISH[name] for name in ("phrasings", "rules", "wording", "columns")})
    called = {part.split(">")[0] for text in bank for part in text.split("<")[1:]}
    assert called - set(bank) <= {"noun", "plural", "word", "everyday", "off_topic"}
    for column in ENGLISH["columns"].values():
        Grammar().layer(column.get("say", {})).layer(column.get("unrivalled", {}))


@pytest.mark.parametrize("pattern", ["(a|b", "a]", "{value"])
def test_a_malformed_pattern_is_named(pattern):
    with pytest.raises(DataError, match="phrase pattern"):
        Grammar().layer({"greet": pattern})


def test_enrich_names_columns_once_and_after_the_owner():
    slots = (Slot("phone", "text"), Slot("pricerange"), Slot("price", "number", words=("fee",)))
    domain = enrich(Domain("d", slots), ENGLISH)
    assert [slot.label for slot in domain.slots] == ["phone number", "price range", "fee"]
    assert "price" not in domain.slot["pricerange"].words
    assert enrich(domain, ENGLISH) == domain


def test_a_language_without_a_bank_is_left_alone():
    domain, tables = restaurants()
    assert has_phrases(ENGLISH) and not has_phrases({})
    assert enrich(domain, {}) == domain
    with pytest.raises(DataError, match="no phrase bank"):
        Simulator(domain, tables, {})


def test_the_demo_table_has_hits_and_misses():
    table = restaurants()[1]["restaurants"]
    assert len(table.rows) == len(table.values["name"]) >= 100
    assert table.filter({"food": "italian", "area": "north", "pricerange": "cheap"})
    assert not all(table.filter({"food": "ethiopian", "area": a}) for a in table.values["area"])


def test_the_demo_booking_refuses_large_parties_and_the_past():
    today, eight = datetime.date.today(), datetime.time(20)
    assert demo.book_table("Jade Heron", 12, today, eight)["reference"]
    with pytest.raises(ValueError, match="12 people"):
        demo.book_table("Jade Heron", 13, today, eight)
    with pytest.raises(ValueError, match="past"):
        demo.book_table("Jade Heron", 2, today - datetime.timedelta(1), eight)
