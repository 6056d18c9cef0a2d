"""ConvLab-3's unified format and Schema-Guided Dialogue, on small model-written files in the
shapes that those corpora's own scripts produce."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mossfw import DataError, Table
from mossfw.authoring.check import check_folder
from mossfw.authoring.create import create_folder
from mossfw.pipeline.registry import installed


def user(text="hello", state=None, *acts):
    return message("user", text, acts) | ({} if state is None else {"state": state})


def message(speaker, text, acts=()):
    items = [dict(zip(("intent", "domain", "slot", "value"), act, strict=False)) for act in acts]
    groups = {
        "categorical": [],
        "non-categorical": [item for item in items if "value" in item],
        "binary": [item for item in items if "value" not in item],
    }
    return {"speaker": speaker, "utterance": text, "dialogue_acts": groups}


def zipped(path, domains, files, *dialogs, splits=("train",)):
    """Each domain is its slots' names, with commas. A file that is a string is written as it is."""
    plain = {"is_categorical": False, "possible_values": []}
    ontology = {
        domain: {"slots": dict.fromkeys(filter(None, slots.split(",")), plain)}
        for domain, slots in domains.items()
    }
    records = [
        {"dialogue_id": f"{split}-{number}", "data_split": split, "turns": turns}
        for split in splits
        for number, turns in enumerate(dialogs or [[user()]])
    ]
    files = {"ontology.json": {"domains": ontology}, "dialogues.json": records} | files
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content, indent=2)
            archive.writestr(f"data/{name}", text)
    return path


@pytest.fixture
def read(tmp_path):
    return lambda *parts, **more: installed().read_corpus(
        zipped(tmp_path / "data.zip", *parts, **more)
    )


def found(corpus, table, state):
    slots = corpus.domain.columns(table)
    return list(Table(table, slots, corpus.tables[table]).filter(state))


TRIP = {"departure": "ely", "destination": "york"}
TRAINS = [TRIP | {"trainID": f"T{h}", "leaveAt": f"{h:02}:30"} for h in (8, 10, 12)]
TRAVEL = {
    "train": "departure,destination,leave at,train id",
    "taxi": "departure,destination,leave at,phone",
    "general": "",
}


@pytest.mark.parametrize(
    "taxis", ['[\n"taxi_colors" : ["teal"],\n"taxi_types": [\'van\']\n]', [{"phone": ["^0$"]}]]
)
def test_multiwoz_has_its_tables_but_not_its_taxis_or_buses(read, taxis, caplog):
    files = {"bus_db.json": TRAINS[:1], "taxi_db.json": taxis, "train_db.json": TRAINS}
    turn = user("after 9:15, thanks", {"train": {"leave at": "9:15"}, "taxi": {"leave at": "9:15"}})
    turn |= message("user", turn["utterance"], [("thank", "general", "")])
    corpus = read(TRAVEL, files | {"hospital-dbase.db": "\0"}, [turn])
    assert {name: len(rows) for name, rows in corpus.tables.items()} == {"train": 3}
    assert "bus_db.json is left out" in caplog.text and "taxi_db" not in caplog.text
    labels = corpus.dialogs[0].turns[0].labels
    assert labels["user_act"] == [{"intent": "thanks"}]
    assert labels["state"].pop("taxi.leave at") == "9:15"
    assert [row["trainID"] for row in found(corpus, "train", labels["state"])] == ["T10", "T12"]


def test_a_real_table_of_taxis_is_kept(read):
    corpus = read(TRAVEL, {"taxi_db.json": [{"phone": "0111"}, {"phone": "0112"}]})
    assert list(corpus.tables) == ["taxi"]


def test_crosswoz_keeps_its_tables_requests_and_language(tmp_path):
    def rows(domain, *cells):
        return [[own["名称"], {"领域": domain} | own] for own in cells]

    files = {
        "attraction_db.json": rows(
            "景点", {"名称": "青石园", "门票": 0}, {"名称": "白塔", "门票": 30}
        ),
        "hotel_db.json": rows(
            "酒店",
            {"名称": "松风宾馆", "评分": 4.8, "酒店设施": ["健身房", "泳池"], "电话": "010-1"},
            {"名称": "竹影旅店", "评分": 4.1, "酒店设施": ["健身房", "泳池"], "电话": "010-2"},
            {"名称": "梅香饭店", "评分": 4.9, "酒店设施": ["泳池"], "电话": "010-3"},
        ),
        "metro_db.json": rows("地铁", {"名称": "白塔", "地铁": "东站"}),
        "taxi_db.json": [["出租", {"领域": "出租", "车型": "#CX"}]],
    }
    domains = {
        "景点": "名称,门票",
        "酒店": "名称,评分,酒店设施,电话",
        "地铁": "出发地",
        "出租": "车型",
    }
    state = {"酒店": {"评分": "4.5分以上", "酒店设施": "健身房 泳池"}, "景点": {"门票": "20-50元"}}
    turns = [
        user(
            "我想找一家评分在4.5分以上并且有健身房的酒店，请告诉我它的电话。" * 9,
            state,
            ("Inform", "酒店", "评分", "4.5分以上"),
            ("Inform", "酒店", "酒店设施-健身房-是"),
            ("Request", "酒店", "电话"),
            ("Request", "酒店", "酒店设施-泳池"),
            ("greet", "General", ""),
        ),
        message("system", "没有这样的酒店。", [("NoOffer", "酒店", "")]),
    ]
    path = zipped(tmp_path / "data.zip", domains | {"General": ""}, files, turns)
    create_folder(tmp_path / "bot", None, path)
    corpus, warnings = check_folder(tmp_path / "bot")
    assert (list(corpus.tables), corpus.domain.language, warnings) == (["景点", "酒店"], "zh", [])
    assert corpus.domain.name_slot["酒店"].column == "名称"
    labels = corpus.dialogs[0].turns[0].labels
    assert labels["requests"] == ["酒店.电话", "酒店.酒店设施"]
    assert labels["user_act"][:2] == [
        {"intent": "inform", "slot": "酒店.评分", "value": {"min": 4.5}},
        {"intent": "inform", "slot": "酒店.酒店设施", "value": "健身房"},
    ]
    assert labels["system_act"] == [{"intent": "nooffer"}]
    for table, name in (("酒店", "松风宾馆"), ("景点", "白塔")):
        own = {slot: value for slot, value in labels["state"].items() if slot.startswith(table)}
        assert [row["名称"] for row in found(corpus, table, own)] == [name]


INNS, CAFES = [{"name": "Oak", "stars": 3}], [{"name": "Fig", "food": "tea"}] * 2
TOWN = {"inn": "name,stars", "cafe": "name,food", "weather": "day"}


@pytest.mark.parametrize(
    "files",
    [
        {"db.json": {"inn": INNS, "Cafe": CAFES, "weather": []}},
        {"db.json": {"lodging": INNS, "eating": CAFES}},
        {"db.json": [INNS[0] | {"of": "inn"}, *(row | {"of": "cafe"} for row in CAFES)]},
        {"db.json": INNS, "CafeDB.json": dict(zip("12", CAFES, strict=True))},
    ],
)
def test_tables_find_their_domains(read, files, caplog):
    corpus = read(TOWN, files)
    assert {name: len(rows) for name, rows in corpus.tables.items()} == {"inn": 1, "cafe": 2}
    assert corpus.domain.slot["cafe.food"].table == "cafe"
    assert not caplog.text


@pytest.mark.parametrize(
    ("rows", "reason"),
    [([{"name": "Oak"}], "fits inn and cafe alike"), ([{"colour": "red"}], "none of its columns")],
)
def test_a_table_without_a_domain_is_named(read, rows, reason, caplog):
    assert not read(TOWN, {"db.json": {"things": rows}}).tables
    assert "db.json#things is left out" in caplog.text and reason in caplog.text


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"inn_db.json": '[{"name": '}, "inn_db.json is not valid JSON"),
        ({"db.json": {"inn": ["Oak"]}}, "db.json#inn is no table"),
        ({"dialogues.json": '[{"turns": []}, {"turns": ['}, "dialogue 2 of .* not valid JSON"),
        ({"dialogues.json": '[{"turns": []}'}, "dialogue 2 of .* not valid JSON"),
        ({"dialogues.json": "[] []"}, "goes on after its list"),
        ({"dialogues.json": {}}, "is no list"),
    ],
)
def test_damaged_files_are_refused_by_name(read, files, fault):
    with pytest.raises(DataError, match=fault):
        read(TOWN, files)


def test_held_out_splits_of_any_name_stay_out_of_training(read):
    corpus = read(TOWN, {}, splits=("train", "validation_seen", "test_unseen"))
    assert [dialog.split for dialog in corpus.dialogs] == ["train", "dev", "test"]


def test_states_and_acts_that_are_always_empty_are_no_labels(read):
    corpus = read(TOWN, {}, [user("hi", {"inn": {"name": ""}}), message("system", "Hello")])
    assert corpus.dialogs[0].turns[0].labels == {}


@settings(max_examples=15)
@given(st.lists(st.text('a"\\],{ 语', min_size=1, max_size=6), min_size=1, max_size=4))
def test_dialogs_are_whole_wherever_a_read_ends(tmp_path_factory, texts):
    texts = [f"<{text * 100_000}>" for text in texts]
    path = zipped(tmp_path_factory.mktemp("zip") / "d.zip", TOWN, {}, *([user(t)] for t in texts))
    assert [d.turns[0].user for d in installed().read_corpus(path).dialogs] == texts


def test_dialogs_may_be_larger_than_any_table(tmp_path):
    record = {"turns": [user()], "goal": {"description": "x" * 2**20}}
    path = zipped(tmp_path / "small.zip", TOWN, {})
    with (
        zipfile.ZipFile(path) as small,
        zipfile.ZipFile(path := tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED, True, 1) as big,
    ):
        big.writestr("data/ontology.json", small.read("data/ontology.json"))
        with big.open("data/dialogues.json", "w") as stream:
            rest = json.dumps(record)[1:].encode()
            for number in range(260):
                stream.write(b'%b{"dialogue_id": %d, %b' % (b"," if number else b"[", number, rest))
            stream.write(b"]")
    assert len(installed().read_corpus(path).dialogs) == 260


def sgd_service(folder, rows, offered, said):
    """A service that searches by `city`. `said` is a user's word for one, and what it means."""

    def action(act, slot, value, meant=None):
        return {"act": act, "slot": slot, "values": [value], "canonical_values": [meant or value]}

    search = {"name": "Search", "is_transactional": False}
    search |= {"required_slots": ["city"], "optional_slots": {}}
    slots = [{"name": name, "is_categorical": False, "possible_values": []} for name in rows[0]]
    state = {"slot_values": {"city": [said[0]]}, "requested_slots": [], "active_intent": "Search"}
    asking = {"actions": [action("INFORM", "city", *said)], "state": state}
    answer = {"actions": [action("OFFER", slot, rows[0][slot]) for slot in offered]}
    answer |= {"service_call": {"method": "Search"}, "service_results": rows}
    turns = [
        {"speaker": "USER", "utterance": f"In {said[0]}", "frames": [asking]},
        {"speaker": "SYSTEM", "utterance": "I found one.", "frames": [answer]},
    ]
    files = {
        "schema.json": {"service_name": "Stays_1", "slots": slots, "intents": [search]},
        "dialogues_001.json": {"dialogue_id": "1", "services": ["Stays_1"], "turns": turns},
    }
    for name, record in files.items():
        (folder / name).write_text(json.dumps([record]))
    create_folder(folder / "bot", None, folder / "dialogues_001.json")
    return check_folder(folder / "bot")


STAY = {"city": "Leeds", "rating": "4.20", "start": "09:30", "address": "1 Elm Row"}


@pytest.mark.parametrize(
    ("more", "offered", "name"),
    [
        ({}, ["rating", "address"], ["address"]),
        ({"inn_name": "Oak"}, ["address", "inn_name"], ["inn_name"]),
        ({"station_name": "Central"}, ["start", "rating"], []),
    ],
)
def test_sgd_rows_are_named_by_what_the_system_calls_them(tmp_path, more, offered, name):
    corpus, _ = sgd_service(tmp_path, [STAY | more], offered, ("Leeds", "Leeds"))
    assert [slot.name for slot in corpus.domain.name_slot.values()] == name


def test_an_sgd_synonym_of_a_value_in_no_row_raises_no_warning(tmp_path):
    corpus, warnings = sgd_service(tmp_path, [STAY], ["address"], ("Brum", "Birmingham"))
    assert corpus.domain.slot["city"].synonyms == {"Birmingham": ("brum",)}
    assert warnings == []


def test_an_unpacked_corpus_is_told_to_be_zipped(tmp_path):
    for name in ("dialogues.json", "ontology.json"):
        (tmp_path / name).write_text("[]")
    with pytest.raises(DataError, match="zip it"):
        create_folder(tmp_path / "domain", None, tmp_path)
