"""Details planted in raw logs reach neither a bundle nor a reply."""

import csv
import random
from pathlib import Path

import pytest

import mossfw

TABLE = Path(__file__).parent.parent / "docs" / "examples" / "laptops.csv"
# A customer who wrote twice, and details that turn up in many dialogs.
PLANTED = [
    "zebulon",
    "quillfeather",
    "marisol",
    "okonkwo",
    "postbox",
    "4155550134",
    "88213",
    "77x4419",
]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, cli):
    folder, rng = tmp_path_factory.mktemp("privacy"), random.Random(0)
    rows = list(csv.DictReader(TABLE.read_text().splitlines()))
    with (folder / "chats.csv").open("w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["conversation", "speaker", "text"])
        for number in range(60):
            row = rng.choice(rows)
            name = (
                "zebulon quillfeather" if number < 2 else "Marisol" if number < 20 else "a customer"
            )
            lines = [
                f"hi, this is {name}, I want a {row['Category']} laptop",
                f"Hello {name}, the {row['Name']} is a {row['Colour']} {row['Category']} laptop.",
                "mail me at marisol.okonkwo@postbox.example or call 4155550134 about order 88213",
                "I will mail okonkwo@postbox.example about order 88213, code 77X4419.",
                "thanks, bye",
                f"Goodbye {name}, and happy computing.",
            ]
            log.writerows(
                [number, ("customer", "agent")[i % 2], line] for i, line in enumerate(lines)
            )
    cli("init", "shop", "--table", TABLE, "--dialogs", "chats.csv", cwd=folder)
    cli(
        "train",
        "--domain",
        "shop",
        "--set",
        "epochs=6",
        "--set",
        "self_play_turns=1000",
        cwd=folder,
    )
    cli("export", "onnx", cwd=folder)
    return folder / "exports" / "shop"


def test_the_bundle_holds_the_shared_words_and_none_of_the_details(bundle):
    content = b"".join(
        file.read_bytes().lower() for file in bundle.iterdir() if file.name != "manifest.json"
    )
    assert b"computing" in content
    assert [
        detail
        for detail in PLANTED
        if f'"{detail}"'.encode() in content or (detail.isalpha() and detail.encode() in content)
    ] == []


def test_no_reply_gives_a_detail(bundle):
    chat = mossfw.load(bundle).conversation()
    lines = ["hi, this is", "I want a gaming laptop", "mail me at", "about order", "thanks, bye"]
    replies = " ".join(chat.say(line).text for line in lines).lower()
    assert "gaming" in replies
    assert [detail for detail in PLANTED if detail in replies] == []
