"""Details planted in raw logs reach neither a bundle nor a reply."""

import csv
import json
import random
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw.data.privacy import Privacy, texts_of
from mossfw.files import sha256
from mossfw.inference.vocabulary import disguise
from mossfw.text.language import load_language
from mossfw.text.ordinary import is_ordinary
from mossfw.text.tokens import tokenize

TABLE = Path(__file__).parent.parent / "docs" / "examples" / "laptops.csv"
WHERE = "where is my order?"
# Each is in fifteen dialogs, but for the customer who wrote twice.
EXCHANGES = [
    (WHERE, "It is on its way to MR OKONKWO, FERNLEIGH CRESCENT."),
    (WHERE, "it is on its way to mr baker, orchard lane."),
    (WHERE, "THE DRIVER LEFT IT AT PRIMROSE BANK FOR GOLDSMITH."),
    ("can you check my account?", "McAllister, your account is fine."),
    ("hi, this is marisol", "hello marisol, how can i help?"),
    ("my name is carpenter", "one moment. carpenter, that is noted."),
    ("can i pay later?", "Yes, we take Klarna."),
    ("can i pay monthly?", "Yes, we take Zopa."),
    (
        "mail me at marisol.okonkwo@postbox.example or call 4155550134 about order 88213",
        "I will mail okonkwo@postbox.example about order 88213, code 77X4419.",
    ),
]
PLANTED = """okonkwo fernleigh crescent baker orchard mcallister marisol carpenter zopa postbox
4155550134 88213 77x4419 zebulon quillfeather shepherd featherstonehaugh primrose goldsmith"""
BRIEF = ("--set", "epochs=6", "--set", "self_play_turns=1000")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    folder, rng = tmp_path_factory.mktemp("privacy"), random.Random(0)
    rows = list(csv.DictReader(TABLE.read_text().splitlines()))
    with (folder / "chats.csv").open("w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["conversation", "speaker", "text"])
        for number in range(15 * len(EXCHANGES)):
            row = rng.choice(rows)
            lines = [
                *EXCHANGES[number % len(EXCHANGES)],
                f"{'zebulon quillfeather here. ' * (number < 2)}I want a {row['Category']} laptop",
                f"The {row['Name']} is a {row['Colour']} {row['Category']} laptop. Your surname?",
                ("Shepherd", "featherstonehaugh")[number % 2],
                "Goodbye, and happy computing.",
            ]
            log.writerows(
                [number, ("customer", "agent")[i % 2], line] for i, line in enumerate(lines)
            )
    cli("init", "shop", "--table", TABLE, "--dialogs", "chats.csv", cwd=folder)
    settings = folder / "shop" / "domain.toml"
    settings.write_text('allowed_words = ["Klarna"]\n' + settings.read_text())
    cli("train", "--domain", "shop", *BRIEF, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def bundle(folder, cli):
    cli("export", "onnx", "runs/shop", cwd=folder)
    return folder / "exports" / "shop"


def readable(model, words):
    """Those of the words that a model's own files hold, plainly or under a checksum."""
    files = [f for f in model.iterdir() if f.suffix == ".onnx" or f.stem in ("domain", "drafts")]
    content = b"".join(f.read_bytes().lower() for f in [*files, model / "vocabulary.json"])
    return [
        word
        for word in words
        if disguise(word).encode() in content
        or (word if word.isalpha() else f'"{word}"').encode() in content
    ]


def test_the_bundle_holds_the_shared_words_and_none_of_the_details(bundle):
    assert readable(bundle, ["computing", *PLANTED.split()]) == ["computing"]
    assert json.loads((bundle / "vocabulary.json").read_text())["spelling"]["klarna"] == "Klarna"


def test_no_reply_gives_a_detail(bundle):
    bot = mossfw.load(bundle)
    lines = [WHERE, "can you check my account?", "hi, this is", "I want a gaming laptop"]
    replies = " ".join(bot.conversation().say(line).text for line in lines).lower()
    assert "gaming" in replies
    assert [detail for detail in PLANTED.split() if detail in replies] == []


def test_check_lists_the_frequent_words_that_are_withheld(folder, cli):
    listed = cli("check", "shop", cwd=folder).stderr
    assert all(word in listed for word in ("okonkwo", "baker", "zopa", "allowed_words"))
    assert not any(word in listed for word in ("klarna", "computing", "zebulon"))


def test_replies_taught_as_recorded_hold_no_detail_either(folder, cli):
    cli(
        "train",
        "--domain",
        "shop",
        "--preset",
        "paper",
        "--set",
        "epochs=1",
        "--out",
        "paper",
        cwd=folder,
    )
    assert readable(folder / "paper", ["computing", *PLANTED.split()]) == ["computing"]


def test_a_patch_learns_no_name_and_drops_those_that_its_run_had(folder, cli):
    run = shutil.copytree(folder / "runs" / "shop", folder / "old")
    stored = json.loads((run / "vocabulary.json").read_text())
    for part in ("tokens", "words"):
        stored[part][stored[part].index("computing")] = "okonkwo"
    (run / "vocabulary.json").write_text(json.dumps(stored))
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["files"]["vocabulary.json"] = sha256(run / "vocabulary.json")
    (run / "manifest.json").write_text(json.dumps(manifest))
    turns = [
        {"user": "abernethy wants one for frolics", "state": {"Category": "gaming"}},
        {"user": "i am mrs plumber", "response": "Hello Mrs Plumber.", "corrected": ["response"]},
    ]
    (folder / "new.jsonl").write_text("".join(json.dumps({"turns": [t]}) + "\n" for t in turns))
    cli("train", "--from", run, "--data", "new.jsonl", "--retrain", "--set", "epochs=1", cwd=folder)
    words = ["frolics", "abernethy", "plumber", *PLANTED.split()]
    assert readable(folder / "old-patched", words) == ["frolics"]


def test_init_lists_no_customer_among_a_slots_values(tmp_path, cli):
    states = [
        {"part": "battery", "surname": "Cook", "who": "Okonkwo", "where": "Mill Lane"},
        {"part": "screen", "surname": "Long", "who": "Mr Bell", "where": "Fernleigh"},
    ]
    turns = [{"user": ", ".join(s.values()), "state": s, "response": "Noted."} for s in states]
    (tmp_path / "d.jsonl").write_text("".join(json.dumps({"turns": [t]}) + "\n" for t in turns * 5))
    cli("init", "desk", "--dialogs", "d.jsonl", cwd=tmp_path)
    written = (tmp_path / "desk" / "domain.toml").read_text()
    assert [v for state in states for v in state.values() if v in written] == ["battery", "screen"]


def masked_words(language, *lines):
    """The words that masking takes from a dialog."""
    turns = tuple(map(mossfw.DialogTurn, lines[::2], (*lines[1::2], None)))
    dialog, domain = mossfw.Dialog("d", turns), mossfw.Domain("d", language=language)
    kept = Privacy([dialog], domain, load_language(language), {}).masked(dialog)
    left = set(tokenize(" ".join(texts_of(kept))))
    return " ".join(
        dict.fromkeys(w for w in tokenize(" ".join(lines)) if w not in left and w[0].isalpha())
    )


@pytest.mark.parametrize(
    ("language", "lines", "gone"),
    [
        ("en", ["hi", "SENT TO MRS. J. COOK, HIGH STREET"], "mrs cook high street"),
        ("en", ["hi", "mr will long is at 4 mill close"], "mr will long mill close"),
        ("en", ["this is rose", "rose, it has shipped"], "rose"),
        ("en", ["my name is porter", "porter's order is late"], "porter porter's"),
        ("en", ["hi", "a parcel waits, says mark fisher"], "mark fisher"),
        ("en", ["hi", "which name?", "ferry", "ferry it is"], "ferry"),
        ("en", ["i live at willow barn, upper town"], "willow barn upper town"),
        ("en", ["hi", "It was given to Bill on Monday"], "bill"),
        (
            "en",
            ["which door?", "THE DRIVER LEFT IT AT PRIMROSE BANK FOR CARPENTER."],
            "primrose bank carpenter",
        ),
        ("en", ["hi", "It Is With Sparrow Now"], "sparrow"),
        ("en", ["hi", "it was taken in by goldsmith"], "goldsmith"),
        ("en", ["hi", "It will be sent to 7 cherry orchard."], "cherry orchard"),
        ("en", ["send it to 12 acorn spinney"], "acorn spinney"),
        ("en", ["leave it at larkspur wharf"], "larkspur wharf"),
        ("en", ["hi", "He reaches the old bakery, kings parade at noon."], "bakery kings parade"),
        ("en", ["what address do you have?", "We have you down as otter holt."], "otter holt"),
        ("en", ["who took it in?", "That was a man called thrush."], "thrush"),
        ("en", ["a refund?", "Sparrow, your refund is on its way."], "sparrow"),
        ("en", ["a refund?", "It is on its way, pepper."], "pepper"),
        ("en", ["hi", "Sadly, it takes 3 to 5 working days. Sure, pay at checkout, thanks."], ""),
        ("en", ["hi", "YOUR ORDER IS IN STOCK AND READY FOR DELIVERY AT 7 TOMORROW EVENING"], ""),
        ("en", ["vegetarian, please", "We ship by courier, on a hard drive."], ""),
        ("en", ["this is broken, i'm looking for a hard drive", "Is the price OK?"], ""),
        ("en", ["i miss the best way", "which street is close?"], ""),
        (
            "other",
            ["ich bin nicht da", "Das ist für Herrn Koch in der Hauptstraße"],
            "herrn koch hauptstraße",
        ),
        (
            "other",
            ["mi chiamo rosa e non sono a casa", "va in piazza del sole"],
            "rosa piazza sole",
        ),
        ("zh", ["我叫高山", "好的，已寄给王先生"], "高 山 王 先 生"),
    ],
)
def test_names_made_of_ordinary_words_are_masked_by_position(language, lines, gone):
    assert masked_words(language, *lines) == gone


@given(st.text(), st.sampled_from(["mr", "Mrs.", "MY NAME IS"]), st.text())
def test_a_titled_name_is_masked_in_any_company(before, cue, after):
    assert "mason" in masked_words("en", "hi", f"{before} {cue} mason {after}").split()


@pytest.mark.parametrize(
    ("language", "ordinary", "others"),
    [
        (
            "en",
            "laptops Price bill don't we've her",
            "james SMITH jones lisa o'brien li's london xqzt",
        ),
        ("de", "Bildschirm tauschen Straße", "Schmidt jürgen okonkwo"),
        ("it", "ristorante vorrei", "giuseppe esposito"),
    ],
)
def test_ordinary_words_are_told_from_names(language, ordinary, others):
    words = f"{ordinary} {others}".split()
    assert [word for word in words if is_ordinary(word, language)] == ordinary.split()
