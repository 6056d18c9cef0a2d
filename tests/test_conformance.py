"""The built-ins pass `mossfw.testing`, and each of its checks can fail."""

import datetime
import itertools
import json
import sqlite3
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from attrs import evolve

from mossfw import (
    Action,
    ActionSpec,
    Answer,
    Codec,
    Corpus,
    Database,
    DataError,
    Decoder,
    Dialog,
    DialogTurn,
    Domain,
    DomainSource,
    Encoder,
    Field,
    Metric,
    Proposal,
    Reader,
    Rule,
    Slot,
    TableSpec,
    testing,
)
from mossfw.authoring.folder import load_folder
from mossfw.layers import DecoderNetwork, EncoderNetwork
from mossfw.pipeline.registry import from_package

BUILT_IN = from_package("mossfw")
TICKS = itertools.count()
SHOP = Domain("shop", (Slot("colour", table="hats"),), (TableSpec("hats"),))
HATS = {"hats": [{"colour": "red"}]}


def fails(message):
    return pytest.raises(testing.ConformanceError, match=message)


def said(name="1", split=None, **labels):
    return Dialog(name, (DialogTurn("a red one", "Here.", labels),), split)


def test_the_built_in_package_domain_and_action():
    testing.check_package("mossfw")
    testing.check_domain(BUILT_IN.get("domain", "demo"))
    booking = {"name": "A", "people": 2, "date": datetime.date.max, "time": datetime.time(19)}
    testing.check_action(BUILT_IN.get("action", "book_table"), booking)


@pytest.mark.parametrize("name", BUILT_IN.names("module"))
def test_built_in_modules(name):
    testing.check_module(BUILT_IN.get("module", name))


PENS = Domain(
    "pens",
    (
        Slot("name", "name", "pens"),
        Slot("ink", table="pens"),
        Slot("barrel", table="pens"),
        Slot("price", "number", "pens", display="${value}"),
    ),
    (TableSpec("pens", "pen"),),
)
PEN_ROWS = [("Quill", "red", "blue", 3), ("Nib", "blue", "red", 5), ("Dart", "blue", "green", 8)]
ASKED = {
    "which-column": ["a red one"],
    "which-currency": ["a pen under 5 euros"],
    "which-row": ["blue ink", "the third one"],
    "comparison": ["which is cheaper, the Quill or the Nib?"],
    "values": ["what inks do you have?"],
    "count": ["how many pens have blue ink?"],
    "list": ["blue ink", "show me all of them"],
    "yes-no": ["tell me about the Nib", "is it under $6?"],
    "offer": ["a pen with blue ink"],
}
HI = Proposal([{"intent": "hi"}], template="Hi.")


@pytest.mark.parametrize("name", ASKED)
def test_built_in_answers(name):
    rows = [dict(zip(PENS.slot, row, strict=True)) for row in PEN_ROWS]
    corpus = Corpus(domain=PENS, tables={"pens": rows})
    testing.check_answer(BUILT_IN.get("answer", name), ASKED[name], corpus)


@pytest.fixture
def orders(tmp_path):
    rows = "order,postcode,status\n10441,ZZ9 9ZZ,packed\n10442,AB1 2CD,shipped\n"
    (tmp_path / "orders.csv").write_text(rows)
    settings = 'source = "orders.csv"\nnoun = "order"\nkey = "order"\nverify = "postcode"\n'
    (tmp_path / "domain.toml").write_text(f"[tables.orders]\n{settings}[columns.status]\n")
    return load_folder(tmp_path)


LOOK_UP = ["where is my order?", "10442", "AB1 2CD"]


def test_the_built_in_answer_about_a_record(orders):
    testing.check_answer(BUILT_IN.get("answer", "record"), LOOK_UP, orders)


def test_the_built_in_help_with_records(orders):
    """With no table to search it is the bot's last resort, and replies to stray messages too."""
    domain = evolve(PENS, records=orders.domain.records)
    pens = {"pens": [dict(zip(PENS.slot, row, strict=True)) for row in PEN_ROWS]}
    corpus = evolve(orders, domain=domain, tables=pens)
    testing.check_answer(BUILT_IN.get("answer", "record-help"), [*LOOK_UP, "start over"], corpus)


def test_every_built_in_answer_about_a_search_is_checked():
    kinds = [entry.declaration for entry in BUILT_IN.entries if entry.kind == "answer"]
    assert {kind.name for kind in kinds if kind.added_when(PENS)} == ASKED.keys()


def on_ahoy(propose):
    return lambda frame: propose(frame) if "ahoy" in frame.words else None


@pytest.mark.parametrize("aside", [False, True])
@pytest.mark.parametrize(
    ("propose", "message"),
    [
        (lambda frame: None, "must give the reply to the last"),
        (lambda frame: HI, "must return None for ''"),
        (lambda frame: frame.words[0] and None, "given '', raised IndexError"),
        (on_ahoy(lambda frame: "Hi."), "Return None or a Proposal"),
        (on_ahoy(lambda frame: HI._replace(template=f"{next(TICKS)}")), "must propose the same"),
        (on_ahoy(lambda frame: frame.state.update(food="Thai") or HI), "changed the frame"),
        (on_ahoy(lambda frame: HI._replace(template="Hi, <who>.")), "no filler for <who>"),
    ],
)
def test_the_answer_check_can_fail(propose, message, aside):
    with fails(message):
        testing.check_answer(Answer("hi", propose, aside), ["ahoy"])


def test_the_answer_check_wants_a_domain_that_gets_the_answer():
    answer = Answer("hi", on_ahoy(lambda frame: HI), aside=True)
    testing.check_answer(answer, ["ahoy"])
    with fails("is not added to 'demo'"):
        testing.check_answer(evolve(answer, added_when=lambda domain: False), ["ahoy"])


def test_built_in_networks():
    testing.check_module(Encoder("own", EncoderNetwork))
    testing.check_module(evolve(BUILT_IN.get("module", "nlu"), network=DecoderNetwork))


@pytest.mark.parametrize("name", BUILT_IN.names("metric"))
def test_built_in_metrics(name):
    demo = BUILT_IN.get("domain", "demo").load(None)
    with_solutions = evolve(demo, domain=evolve(demo.domain, solution="offer"))
    testing.check_metric(BUILT_IN.get("metric", name), testing.sample_replays(with_solutions))


@pytest.mark.parametrize("name", BUILT_IN.names("database"))
def test_built_in_databases(name, tmp_path):
    path = tmp_path / {"sheet": "hats.csv", "json": "hats.json"}.get(name, "hats.db")

    def write(colour):
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as connection, connection:
                connection.execute("CREATE TABLE IF NOT EXISTS hats (name, colour)")
                connection.execute("INSERT INTO hats VALUES ('Beret', ?)", [colour])
        else:
            as_json = json.dumps([{"name": "Beret", "colour": colour}])
            path.write_text(as_json if name == "json" else f"name,colour\nBeret,{colour}\n")

    write("red")
    source = f"sqlite:///{path}#hats" if name == "sql" else str(path)
    broken = source.replace("hats.", "missing.")
    testing.check_database(BUILT_IN.get("database", name), source, lambda: write("green"), broken)


@pytest.mark.parametrize("name", BUILT_IN.names("reader"))
def test_built_in_readers(name, tmp_path):
    frame = {"service": "Hats_1", "actions": [], "slots": []}
    frame["state"] = {"active_intent": "NONE", "requested_slots": [], "slot_values": {}}
    turn = {"speaker": "USER", "utterance": "hi", "frames": [frame]}
    files = {
        "a.jsonl": {"turns": [{"user": "hi"}]},
        "b.jsonl": {"messages": [{"role": "user", "content": "hi"}]},
        "schema.json": [{"service_name": "Hats_1", "slots": [], "intents": []}],
        "dialogues_001.json": [{"dialogue_id": "1", "services": ["Hats_1"], "turns": [turn]}],
    }
    for file, content in files.items():
        (tmp_path / file).write_text(json.dumps(content))
    (tmp_path / "c.csv").write_text("dialog,speaker,text\n1,user,hi\n1,agent,Hello.\n")
    with zipfile.ZipFile(tmp_path / "d.zip", "w") as archive:
        turns = [{"speaker": "user", "utterance": "hi"}]
        archive.writestr("data/ontology.json", json.dumps({"domains": {"hats": {"slots": {}}}}))
        archive.writestr("data/dialogues.json", json.dumps([{"dialogue_id": 1, "turns": turns}]))
    samples = {"native": "a.jsonl", "messages": "b.jsonl", "log": "c.csv", "convlab": "d.zip"}
    sample = tmp_path / (samples | {"sgd": "dialogues_001.json"})[name]
    testing.check_reader(BUILT_IN.get("reader", name), sample)


class Lossy(Codec):
    def decode(self, tokens, frame):
        return "other"


class Brittle(Codec):
    def decode(self, tokens, frame):
        return tokens[0][2:-1]


class Unmasked(EncoderNetwork):
    def forward(self, features, mask=None):
        return super().forward(features)


class Peeking(DecoderNetwork):
    def forward(self, previous, *rest):
        return super().forward(previous.flip(-1), *rest)


class Forgetful(DecoderNetwork):
    def forward(self, previous, start, *rest):
        return super().forward(previous, start * 0, *rest)


def decoder(codec="label", **options):
    return Decoder("own", Field("own", codec), **{"derive": lambda turn: "x"} | options)


def rule(run):
    return Rule("own", Field("own"), ("state",), run)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (decoder(attends=("ghost",)), "does not fit into the graph.*'ghost'"),
        (decoder(derive=None), "would learn nothing"),
        (decoder(derive=lambda turn: 3), "does not accept the value 3"),
        (decoder(Lossy()), "and that into 'other'"),
        (decoder(Brittle()), "malformed tokens .* raised IndexError"),
        (decoder(network=Peeking), "later tokens"),
        (decoder(network=Forgetful), "go on from any of its states"),
        (Encoder("own", Unmasked), "with and without padding"),
        (Encoder("own", lambda sizes: EncoderNetwork(evolve(sizes, hidden=3))), "of shape"),
        (rule(lambda frame: frame.values["response"]), "raised KeyError"),
        (rule(lambda frame: {1}), "must be JSON"),
        (rule(lambda frame: next(TICKS)), "the same value for the same turn"),
        (rule(lambda frame: frame.previous_state.clear()), "changed the previous turn"),
    ],
)
def test_the_module_check_can_fail(module, message):
    with fails(message):
        testing.check_module(module)


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (lambda replay: None, "counts nothing"),
        (lambda replay: 0.5, "a sequence of finite numbers"),
        (lambda replay: (next(TICKS), 1e9), "whatever came before"),
        (lambda replay: (1,) * len(replay.turns), "as many counts"),
        (lambda replay: (100, 1), "from 0 to 1"),
        (lambda replay: (1, 0), "raised ZeroDivisionError"),
        (lambda replay: ("food" in replay.turns[0].gold["state"], 1), "without labels"),
        (lambda replay: replay.turns[0].predicted.clear(), "must not change the turns"),
    ],
)
def test_the_metric_check_can_fail(count, message):
    with fails(message):
        testing.check_metric(Metric("own", count))


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (Corpus((), evolve(SHOP, name="other"), HATS), "has that name"),
        (Corpus((), SHOP), "no rows for 'hats'"),
        (Corpus((), SHOP, {"hats": [{"color": "red"}]}), "no column 'colour'"),
        (Corpus((), SHOP, {"hats": [{"colour": {"en": "red"}}]}), "A cell is"),
        (Corpus((), evolve(SHOP, tables=())), "in the table 'hats'"),
        (Corpus((), evolve(SHOP, slots=SHOP.slots * 2), HATS), "repeats the slot 'colour'"),
        (Corpus((), evolve(SHOP, actions=(ActionSpec("buy", ("size",)),)), HATS), "needs: size"),
        (Corpus((), Domain("shop")), "nothing to learn from"),
        (Corpus((said(), said()), SHOP, HATS), "repeats the dialog id '1'"),
        (Corpus((said(split="valid"),), SHOP, HATS), "must use a split"),
        (Corpus((said(state={"size": "L"}),), SHOP, HATS), "sets the slot 'size'"),
        (Corpus((said(state={"colour": 3}),), SHOP, HATS), "malformed value 3"),
    ],
)
def test_the_domain_check_can_fail(corpus, message):
    with fails(message):
        testing.check_domain(DomainSource("shop", lambda data: corpus))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"accepts": lambda path: False}, "must accept a.jsonl"),
        ({"accepts": lambda path: True}, "must not accept files of other formats"),
        ({"accepts": lambda path: "turns" in path.read_text()}, "raised UnicodeDecodeError"),
        ({"read": lambda path: Corpus()}, "a Corpus of dialogs"),
        ({"read": lambda path: Corpus((said(str(next(TICKS))),))}, "the same each time"),
        ({"read": lambda path: Corpus((said(),))}, "must raise DataError"),
        ({"read": lambda path: Corpus((said(path.read_text()),))}, "may raise only DataError"),
    ],
)
def test_the_reader_check_can_fail(tmp_path, changes, message):
    (sample := tmp_path / "a.jsonl").write_text(json.dumps(said().to_dict()))
    reader: Reader = evolve(BUILT_IN.get("reader", "native"), **changes)
    with fails(message):
        testing.check_reader(reader, sample)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"read": lambda: [("red",)]}, "a dict by column name"),
        ({"read": lambda: [{"made": datetime.date.min}]}, "must be JSON"),
        ({"read": lambda: [{"colour": "red"}]}, "the new rows"),
        ({"stamp": lambda: next(TICKS)}, "keep one hashable stamp"),
        ({"stamp": lambda: 0}, "change its stamp"),
        ({"error": OSError}, "may raise only DataError"),
    ],
)
def test_the_database_check_can_fail(changes, message):
    rows = [{"colour": "red"}]
    sound = {"read": lambda: list(rows), "stamp": lambda: len(rows), "error": DataError}

    def check(table):
        def open_table(source):
            if source == "own:broken":
                raise table.error("no such table")
            return table

        database = Database("own", lambda source: source.startswith("own:"), open_table)
        testing.check_database(database, "own:", lambda: rows.append(rows[0]), "own:broken")

    check(SimpleNamespace(**sound))
    with fails(message):
        check(SimpleNamespace(**sound | changes))


@pytest.mark.parametrize(
    ("run", "message"), [(lambda: 1, "raised TypeError"), (lambda day: day, "must be JSON")]
)
def test_the_action_check_can_fail(run, message):
    with fails(message):
        testing.check_action(Action("own", run), {"day": datetime.date.min})
