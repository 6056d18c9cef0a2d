"""A conversation while its table changes."""

import csv
import itertools
import json
import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw import Slot, Table, UnavailableError
from mossfw.builtin.databases import files
from mossfw.pipeline.registry import installed
from mossfw.runtime import live

[DEMO_TABLE] = (Path(mossfw.__file__).parent / "builtin" / "demo").glob("*.csv")
with DEMO_TABLE.open(encoding="utf-8") as demo:
    FIRST = next(csv.DictReader(demo))
COLUMNS = [*(column for column in FIRST if column != "phone"), "phone"]
NORTH = FIRST | {"name": "Twin Oaks", "food": "Thai", "area": "north", "phone": "01223 111111"}
SOUTH = NORTH | {"area": "south", "phone": "01223 222222"}
OTHER = FIRST | {"name": "Elm", "food": "Greek", "area": "east", "phone": "01223 333333"}
PHONE = "what is their phone number?"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE", 0)

    def rewrite(*rows, encoding="utf-8"):
        with (path := tmp_path / "live.csv").open("w", encoding=encoding, newline="") as stream:
            writer = csv.DictWriter(stream, COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        return path

    return rewrite


def test_the_conversation_stays_with_its_row_among_namesakes(write):
    chat = mossfw.load(table=write(NORTH, SOUTH)).conversation()
    assert chat.say("thai food in the south").entity["area"] == "south"
    chat.say("any area is fine")
    write(OTHER, NORTH, SOUTH)
    assert SOUTH["phone"] in chat.say(PHONE).text
    write(SOUTH | {"phone": "01223 999999"}, NORTH)
    assert "01223 999999" in chat.say(PHONE).text


def test_a_row_that_was_offered_is_not_offered_again_after_a_reorder(write):
    rows = [NORTH | {"name": name} for name in ("Ash Tree", "Birch Tree", "Cedar Tree")]
    chat = mossfw.load(table=write(*rows)).conversation()
    chat.say("thai food in the north")
    assert chat.say("is there another one?").entity["name"] == "Birch Tree"
    write(*rows[::-1])
    assert chat.say("is there another one?").entity["name"] == "Cedar Tree"


SLOTS = [Slot("name", "name", "t"), Slot("size", table="t"), Slot("price", "number", "t")]


@given(st.lists(st.sampled_from("AB"), min_size=2, max_size=6), st.randoms(use_true_random=False))
def test_a_key_outlasts_changes_and_never_leads_to_another_row(names, rng):
    rows = [{"name": name, "size": f"s{n}", "price": n} for n, name in enumerate(names)]
    own, before = rows[0], Table("t", SLOTS, rows)
    (key,) = before.filter().limit(1).keys()
    bookmark = before.bookmark(key)
    rows = [own, {**own, "size": "new", "price": 50}, *(r | {"price": 70} for r in rows[1:])]
    rng.shuffle(rows)
    at = rows.index(own)
    assert Table("t", SLOTS, rows).filter().keys()[at] == key
    rows[at] = own | {"price": 99}
    after = Table("t", SLOTS, rows)
    assert after.get(after.follow(bookmark)) == rows[at]
    assert Table("t", SLOTS, before.rows[1:]).follow(bookmark) is None


CELLS = {"size": st.none() | st.sampled_from("smxl"), "price": st.none() | st.integers(0, 4)}


@given(
    st.lists(st.fixed_dictionaries({"name": st.sampled_from("AB"), **CELLS}), max_size=8),
    st.sampled_from(sorted(CELLS)),
    st.booleans(),
    st.integers(0, 4),
)
def test_a_query_gives_what_sorting_a_list_does(rows, slot, descending, most):
    table = Table("t", SLOTS, rows)
    fitting = [row for row in rows if row["name"] == "A"]
    filled = [row for row in fitting if row[slot] is not None]
    ordered = sorted(filled, key=lambda row: row[slot], reverse=descending)
    expected = (ordered + [row for row in fitting if row[slot] is None])[:most]
    selection = table.filter({"name": "a", "size": "dontcare"}).order(slot, descending).limit(most)
    assert (list(selection), selection.count()) == (expected, len(expected))
    assert list(map(table.get, keys := selection.keys())) == expected
    assert selection.distinct(slot) == list(dict.fromkeys(row[slot] for row in ordered[:most]))
    assert table.filter().without(keys).count() == len(rows) - table.filter().only(keys).count()


def test_a_format_1_conversation_goes_on(write):
    bot = mossfw.load(table=write(NORTH, SOUTH))
    chat = bot.conversation()
    chat.say("thai food")
    saved = chat.to_dict() | {"format": 1}
    focus = {"position": 1, "name": "Twin Oaks", "pinned": True, "offered": [0, 7]}
    saved["memory"]["focus"] = {bot.domain.tables[0].name: focus}
    assert SOUTH["phone"] in bot.conversation(json.dumps(saved)).say(PHONE).text


@pytest.mark.parametrize("cell", ["free", "Yes (local only)", "No, collection only"])
def test_a_yes_or_no_cell_that_says_more_is_told_as_written(write, cell):
    chat = mossfw.load(table=write(NORTH | {"delivery": cell}, OTHER)).conversation()
    chat.say("thai food in the north")
    assert cell in chat.say("do they deliver?").text


def test_a_search_by_yes_or_no_takes_no_guess():
    rows = [{"x": cell} for cell in ("Yes (local only)", "free", "no minimum", "No", "ja")]
    table = Table("t", [Slot("x", "flag", "t")], rows)
    assert list(table.filter({"x": "yes"})) == [rows[0], rows[4]]
    assert list(table.filter({"x": "no"})) == [rows[3]]


@pytest.mark.parametrize("cut", [4, 20, 10_000])
def test_a_half_written_file_is_not_believed(write, monkeypatch, cut):
    chat = mossfw.load(table=(path := write(OTHER, NORTH))).conversation()
    chat.say("thai food in the north")
    path.write_bytes(path.read_bytes()[:-cut])
    assert NORTH["phone"] in chat.say(PHONE).text
    monkeypatch.setattr(files, "_SETTLED", 0)
    path.write_bytes(path.read_bytes()[:-1] or b"\n")
    with pytest.raises(UnavailableError):
        chat.say(PHONE)
    write(OTHER, NORTH | {"phone": "01223 444444"})
    assert "01223 444444" in chat.say(PHONE).text


def test_a_live_table_is_read_in_the_domains_code_page(write):
    stored = mossfw.load().stored
    [spec] = stored.domain.tables
    domain = evolve(stored.domain, tables=(evolve(spec, encoding="cp1254"),))
    knowledge = live.LiveKnowledge(evolve(stored, domain=domain), str(write(NORTH)))
    write(NORTH | {"name": "Kaşık"}, encoding="cp1254")
    assert knowledge.current().tables[spec.name].rows[0]["name"] == "Kaşık"


def test_no_turn_queues_behind_a_reload_that_hangs(write, monkeypatch):
    bot = mossfw.load(table=write(NORTH))
    entered, released, read = threading.Event(), threading.Event(), files.SheetTable.read
    monkeypatch.setattr(live, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(
        files.SheetTable, "read", lambda self: (entered.set(), released.wait(), read(self))[2]
    )
    write(SOUTH)
    (reloading := threading.Thread(target=bot.knowledge.current, daemon=True)).start()
    entered.wait()
    with pytest.raises(UnavailableError, match="still being read"):
        bot.conversation().say("thai food")
    released.set()
    reloading.join()
    assert bot.conversation().say("thai food").entity["area"] == "south"


def test_a_sqlite_view_of_the_clock_changes_without_a_write(tmp_path, monkeypatch):
    with closing(sqlite3.connect(path := tmp_path / "t.db")) as owner:
        owner.execute("CREATE VIEW today AS SELECT 'A' AS name, date('now') AS day")
    table = installed().open_table(f"{path}#today")
    before, later = table.stamp(), time.time() + 2
    monkeypatch.setattr(time, "time", lambda: later)
    assert table.stamp() != before


@pytest.mark.parametrize(("encoding", "name"), [("cp949", "서울식당"), ("cp1253", "Ταβέρνα")])
def test_the_demo_guesses_no_code_page(write, encoding, name):
    with pytest.raises(mossfw.DataError, match="name its code page"):
        mossfw.load(table=write(NORTH | {"name": name}, encoding=encoding))


def test_a_format_1_model_of_a_cyrillic_table_still_reads_its_code_page(write):
    stored, row = mossfw.load().stored, NORTH | {"name": "Ресторан русской кухни"}
    [spec] = stored.domain.tables
    old = evolve(stored, rows={spec.name: [row]}, manifest=evolve(stored.manifest, format=1))
    knowledge = live.LiveKnowledge(old, str(write(row, encoding="cp1251")))
    assert knowledge.current().tables[spec.name].rows[0]["name"] == row["name"]


def test_a_slow_table_goes_stale_only_if_it_keeps_changing(write, monkeypatch):
    monkeypatch.setattr(live, "_PATIENCE", 20)
    monkeypatch.setattr(live, "monotonic", itertools.count().__next__)  # Reading takes a second.
    knowledge, seen = mossfw.load(table=write(NORTH)).knowledge, []
    for name in "ABCDEF":
        write(NORTH | {"name": name})
        seen += [table.rows[0]["name"] for table in knowledge.current().tables.values()]
    assert "".join(seen) == "ABCDDD"


def test_a_polled_table_is_indexed_again_only_when_it_has_changed(write, monkeypatch):
    monkeypatch.setattr(files.SheetTable, "stamp", lambda self: None)
    bot = mossfw.load(table=write(NORTH))
    assert bot.knowledge.current() is bot.knowledge.current()
    write(NORTH | {"food": "Tibetan"})
    assert bot.conversation().say("tibetan food").entity["name"] == NORTH["name"]


def test_the_time_to_link_a_table_counts_as_reading_it(write, monkeypatch):
    clock = [0]
    monkeypatch.setattr(live, "_PATIENCE", 20)
    monkeypatch.setattr(live, "monotonic", lambda: clock[0])
    monkeypatch.setattr("mossfw.runtime.indexes.linker", lambda _: clock.insert(0, clock[0] + 10))
    knowledge = mossfw.load(table=write(NORTH)).knowledge
    write(SOUTH)
    linked = knowledge.current()
    write(OTHER)
    assert knowledge.current() is linked
    clock[0] += 200
    assert knowledge.current() is not linked
