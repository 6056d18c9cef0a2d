"""Large tables: searches that work on arrays, and the indexes that a bundle keeps."""

import csv
import shutil
from random import Random

import pytest

import mossfw
from mossfw import ModelError, Slot, Table
from mossfw.db import cells, packed
from mossfw.linking import short_cells
from mossfw.runtime import indexes, stored
from mossfw.text.language import load_language

WORDS = ["red", "oak", "tall", "lamp", "desk", "glass", "brass", "quiet"]
MESSAGES = (
    "do you have a brass lamp under 40?",
    "the three cheapest",
    "tell me about the second one",
    "how much is the Zorvat Teapot?",
    "anything from Dunmoor that mentions quiet glass",
    "a zorvta one, without oak",
    "what brands do you have?",
)


def made_up(count):
    rng = Random(0)
    rows = [
        {
            "name": f"{' '.join(rng.sample(WORDS, 2))} {rng.randrange(9)}".title(),
            "brand": rng.choice(["Dunmoor", "Élan", "Kiln & Co"]),
            "price": rng.randrange(5, 90),
            "description": " ".join(rng.choices(WORDS, k=rng.choice([2, 14, 14, 14]))),
        }
        for _ in range(count)
    ]
    return [*rows, rows[0] | {"name": "Zorvat Teapot", "price": 77}]


def write(file, rows):
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([list(rows[0]), *(row.values() for row in rows)])
    return file


def replies(bot):
    chat = bot.conversation()
    return [chat.say(message).to_dict() for message in MESSAGES]


@pytest.fixture(scope="module")
def shop(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("shop")
    cli("init", folder / "d", "--table", write(folder / "products.csv", made_up(400)))
    cli("train", "--domain", folder / "d", "--out", folder / "run")
    cli("export", "onnx", folder / "run", "--out", folder / "bundle")
    return folder


@pytest.mark.parametrize("count", [20, 1500])
def test_searches_and_orders_agree_with_a_walk_over_the_rows(count):
    slots = [Slot("name", "name", "t"), Slot("price", "number", "t")]
    slots += [Slot("description", "text", "t")]
    table = Table("t", slots, made_up(count), load_language("en"))
    for words in ("oak", "red oak", "oak oak", "tall red oak", "red oak red oak"):
        together = [row for row in table.rows if f" {words} " in f" {row['description']} "]
        apart = [row for row in table.rows if {*words.split()} <= {*row["description"].split()}]
        found = table.filter({"description": {"has": [words]}})
        assert list(found) == (together or apart)
        assert found.distinct("name") == list(dict.fromkeys(row["name"] for row in found))
        for most in (1, 5, count):
            dearest = sorted(together or apart, key=lambda row: -row["price"])
            assert list(found.order("price", descending=True).limit(most)) == dearest[:most]
            assert list(found.limit(most)) == (together or apart)[:most]


@pytest.mark.parametrize("long", [3, packed.LONG])
def test_a_bundle_answers_as_its_run_does_without_indexing(shop, tmp_path, monkeypatch, long):
    from mossfw.export.bundle import export_bundle

    expected = replies(mossfw.load(shop / "run"))
    assert "77" in expected[3]["text"]
    monkeypatch.setattr(packed, "LONG", long)
    monkeypatch.setattr(stored, "_DECODED_AT_ONCE", long)
    export_bundle(shop / "run", tmp_path / "bundle")
    monkeypatch.delattr(cells, "index_words")
    monkeypatch.delattr(short_cells, "tokenize")
    assert replies(mossfw.load(tmp_path / "bundle")) == expected


def test_a_row_is_found_by_its_whole_name_among_very_many_with_its_words(shop, tmp_path):
    rows = [row | {"name": f"Zorvat Teapot {n}"} for n, row in enumerate(made_up(500))]
    rows.append(rows[0] | {"name": "Zorvat Teapot", "price": 123})
    bot = mossfw.load(shop / "bundle", table=write(tmp_path / "many.csv", rows))
    assert bot.conversation().say("how much is the Zorvat Teapot?").entity["price"] == 123
    assert bot.conversation().say("how much is the Zorvat Teapot 444?").entity == rows[444]


def test_a_live_table_is_not_answered_from_the_stored_indexes(shop, tmp_path):
    rows = made_up(50)
    bot = mossfw.load(shop / "bundle", table=write(tmp_path / "now.csv", rows))
    assert bot.conversation().say("how many products are there?").matches == 51
    write(tmp_path / "now.csv", [*rows, rows[0] | {"name": "Quibble Urn", "price": 123}])
    assert "123" in bot.conversation().say("how much is the Quibble Urn?").text


def test_another_version_builds_its_own_indexes(shop, monkeypatch):
    expected = replies(mossfw.load(shop / "bundle"))
    monkeypatch.setattr(indexes, "_builders_digest", lambda: "another")
    assert indexes.read_indexes(shop / "bundle") is None
    assert replies(mossfw.load(shop / "bundle")) == expected


def test_a_patched_bundle_keeps_its_indexes(shop, tmp_path):
    from mossfw.training.patch import patch

    labels = {"state": {"brand": "Dunmoor"}, "requests": [], "corrected": ["state"]}
    dialog = mossfw.Dialog("1", (mossfw.DialogTurn("the house make", None, labels),))
    patched = patch(shop / "bundle", [dialog], tmp_path / "patched")
    assert indexes.read_indexes(patched) is not None
    assert mossfw.load(patched).conversation().say("the house make").state == labels["state"]


def test_damaged_indexes_are_refused(shop, tmp_path):
    file = shutil.copytree(shop / "bundle", tmp_path / "copy") / indexes.INDEXES
    file.write_bytes(file.read_bytes()[:-8])
    with pytest.raises(ModelError, match="truncated"):
        mossfw.load(file.parent)
