"""Makes `format1.zip`: one of everything that format 1 stored, from a made-up table and logs.

Run it on the code that wrote format 1, from outside any checkout:

    PYTHONPATH=CHECKOUT_OF_e61e13b python make.py
"""

import csv
import json
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from contextlib import chdir
from pathlib import Path

import httpx

import mossfw
from mossfw.runtime.stored import FORMAT

MOSSFW = [sys.executable, "-m", "mossfw"]
TABLE = """name,colour,harbour,price,phone
Amber Gull,red,north,40,555-0101
Brisk Otter,red,north,55,555-0102
Calm Plover,red,north,70,555-0103
Dusky Tern,red,south,45,555-0104
Eager Seal,blue,north,60,555-0105
Fleet Puffin,blue,south,80,555-0106
Grand Marlin,blue,south,95,555-0107
Hardy Skua,green,south,35,555-0108
Idle Curlew,green,north,50,555-0109
"""
ACTION = """
[slots.people]
kind = "count"

[actions.hire_boat]
slots = ["name", "people"]
label = "hire a boat"
phrasings = ["hire it", "hire a boat", "book it"]
"""
SIZES = ("embedding=24", "encoder=24", "hidden=32", "epochs=30", "self_play_turns=5000")
SEARCH = ["i want a red boat in the north", "another one"]
READ_BACK = ["i want a green boat in the south", "hire it for 3 people"]
MISTAKE = "something the shade of a cornflower"
A_CENTURY = 100 * 365 * 86400


def make_models():
    Path("boats.csv").write_text(TABLE)
    rows, rng = list(csv.DictReader(TABLE.splitlines())), random.Random(0)
    with Path("chats.csv").open("w", newline="") as file:
        log = csv.writer(file)
        log.writerow(["conversation", "speaker", "text"])
        for number in range(12):
            lines = [
                "do you have a {colour} boat in the {harbour}?",
                "{name} is a {colour} boat in the {harbour}.",
                "what is the phone number?",
                "The phone number is {phone}.",
                "thanks, bye",
                "Goodbye, and fair winds.",
            ]
            row = rng.choice(rows)
            for place, line in enumerate(lines):
                log.writerow([number, ("customer", "agent")[place % 2], line.format(**row)])
    run("init", "domain", "--table", "boats.csv", "--dialogs", "chats.csv")
    settings = Path("domain/domain.toml")
    settings.write_text(settings.read_text() + ACTION)
    run("train", "--domain", "domain", "--out", "run", *(f"--set={size}" for size in SIZES))
    run("export", "onnx", "run", "--out", "bundle")


def make_conversations():
    """Also records what the bot said in each, and what it said next."""
    bot, said = mossfw.load("bundle", actions={"hire_boat": lambda name, people: None}), {}
    for name, lines, following in (("search", SEARCH, SEARCH[-1]), ("read_back", READ_BACK, "yes")):
        chat = bot.conversation()
        turns = [chat.say(line) for line in lines]
        Path(f"{name}.json").write_text(chat.to_json())
        turns.append(chat.say(following))
        said[name] = [
            {"user": line, **turn.to_dict()}
            for line, turn in zip([*lines, following], turns, strict=True)
        ]
    Path("said.json").write_text(json.dumps(said, indent=1))


def make_store():
    command = [*MOSSFW, "serve", "bundle", "--port", "0", "--expire", str(A_CENTURY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := _url(line)))
            patient = httpx.HTTPTransport(retries=6)  # The address is printed before it listens.
            http = httpx.Client(base_url=url, transport=patient, trust_env=False, timeout=60)
            chats = {"search": SEARCH, "read_back": READ_BACK, "mistake": [MISTAKE]}
            for name, lines in chats.items():
                for place, line in enumerate(lines):
                    http.post(
                        f"/v1/conversations/{name}/messages",
                        json={"text": line},
                        headers={"Idempotency-Key": f"key{place}"},
                    ).raise_for_status()
            fix = {"conversation": "mistake", "turn": 0, "fields": {"state": {"colour": "blue"}}}
            http.post("/inspector/corrections", json=fix).raise_for_status()
        finally:
            server.terminate()


def _url(line):
    return re.search(r"http://[\d.]+:\d+", line.decode())


def run(*arguments):
    subprocess.run([*MOSSFW, *arguments], check=True)


if __name__ == "__main__":
    assert FORMAT == 1, "this mossfw does not write format 1"
    target = Path(__file__).resolve().with_name("format1.zip")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_models()
        make_conversations()
        make_store()
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
            for file in sorted(Path().rglob("*.*")):
                archive.write(file)
