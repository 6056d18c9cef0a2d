"""What a linked bot learns from corrections and from logs."""

import json

import mossfw

MESSAGE = "have you any mittlins for the slopes"


def test_a_correction_teaches_its_sentence_and_its_new_word_and_stores_neither(folder_of, cli):
    work = folder_of("products").parent
    turn = {"user": MESSAGE, "state": {"Type": "Gloves"}}
    (work / "fix.jsonl").write_text(json.dumps({"turns": [turn]}))
    cli("train", "--domain", "domain", "--out", "old", cwd=work)
    cli("train", "--from", "old", "--data", "fix.jsonl", "--out", "new", cwd=work)
    cli("export", "onnx", "new", "--out", "bundle", cwd=work)
    old, new = mossfw.load(work / "old"), mossfw.load(work / "bundle")
    assert old.conversation().say(MESSAGE).state == {}
    assert new.conversation().say(MESSAGE).state == {"Type": "Gloves"}
    assert new.conversation().say("blue mittlins").state == {"Color": "Blue", "Type": "Gloves"}
    assert not any(b"mittlins" in file.read_bytes() for file in (work / "bundle").iterdir())


def test_logs_teach_which_word_announces_which_column(folder_of, cli, tmp_path):
    trains = {"Leeds": "TR101", "Paris": "TR102", "Cambridge": "TR103"}
    turns = [{"user": f"ex {town}", "response": f"Take {name}."} for town, name in trains.items()]
    (logs := tmp_path / "logs.jsonl").write_text(
        "\n".join(json.dumps({"turns": [t]}) for t in turns)
    )
    work = folder_of("trains", logs).parent
    rules = "linker,tracker,answers,rule-policy,templates"
    cli("train", "--domain", "domain", "--out", "run", "--plugins", rules, cwd=work)
    assert mossfw.load(work / "run").conversation().say("ex Paris").state == {"departure": "Paris"}


def test_without_those_logs_the_word_says_nothing(say):
    assert say("trains", "ex Paris").state == {}
