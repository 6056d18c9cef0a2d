import json
import random
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

import mossfw
from mossfw.cli import build
from mossfw.data.selfplay import Conventions, self_play
from mossfw.text.language import load_language

FOODS, AREAS = ["thai", "greek", "cuban", "irish"], ["north", "south"]
QUICK = ["--set", "self_play=false", "--set", "epochs=6", "--set", "batch_size=16"]
KEYWORDS = """
from mossfw import Field, Output, Rule, hookimpl

def track(frame):
    said = {mention.slots[0]: mention.value for mention in frame.mentions if mention.value}
    asked = ["phone"] * ("phone" in frame.words)
    return Output(frame.previous_state | said, companions={"requests": asked})

@hookimpl
def mossfw_modules():
    return [Rule("keywords", Field("state", "state", carried=True), ("utterance",), track)]
"""


def dialog(rng, split="train", opening="i want"):
    food, area = rng.choice(FOODS), rng.choice(AREAS)
    state = {"food": food, "area": area}
    turns = [
        {"user": f"{opening} {food} food", "state": {"food": food}, "response": "Which area?"},
        {
            "user": f"in the {area}",
            "state": state,
            "response": f"{food} {area} house serves {food} food in the {area}.",
        },
        {
            "user": "what is the phone number?",
            "state": state,
            "requests": ["phone"],
            "response": f"The phone number is {phone(food, area)}.",
        },
        {"user": "thanks, bye", "state": state, "response": "Goodbye."},
    ]
    return {"split": split, "turns": turns}


def unlabelled(record):
    return record | {"turns": [{k: t[k] for k in ("user", "response")} for t in record["turns"]]}


def phone(food, area):
    return f"555-01{FOODS.index(food)}{AREAS.index(area)}"


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    folder = tmp_path_factory.mktemp("training")
    rows = [f"{f} {a} house,{f},{a},{phone(f, a)}" for f in FOODS for a in AREAS]
    (folder / "places.csv").write_text("\n".join(["name,food,area,phone", *rows]))
    rng = random.Random(0)
    records = [dialog(rng) for _ in range(40)]
    records += [dialog(rng, split, "i fancy") for split in ("dev", "test") for _ in range(5)]
    write_lines(folder / "dialogs.jsonl", records)
    cli("init", "town", "--table", "places.csv", "--dialogs", "dialogs.jsonl", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def train(folder, cli):
    def run(name, *arguments, ok=True):
        command = ("train", "--domain", folder / "town", *QUICK, "--out", folder / name, *arguments)
        if not ok:
            return cli(*command, cwd=folder, ok=False)
        in_process(*command)
        return folder / name

    return run


@pytest.fixture(scope="module")
def base(train):
    return train("base")


def in_process(*arguments):
    """A command that must succeed, without the seconds that a new process takes to import torch."""
    done = CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output


def manifest(run):
    return json.loads((run / "manifest.json").read_text())


def finds_the_phone(model):
    chat = mossfw.load(model).conversation()
    lines = ["i want cuban food", "in the south", "what is the phone number?"]
    last = [chat.say(line) for line in lines][-1]
    return last.refused is None and phone("cuban", "south") in last.text


@pytest.mark.parametrize("modules", ["dst,nlg", "nlu,dst,nlg", "dst,dpl,nlg", "span,nlg"])
def test_each_instance_of_the_framework_trains_exports_and_chats(train, modules):
    run = train(modules, "--plugins", modules)
    bundle = run.with_name(f"{modules}-bundle")
    in_process("export", "onnx", run, "--out", bundle)
    graphs = {file.stem for file in bundle.glob("*.onnx")}
    assert graphs == {"encoder", *modules.split(","), "stage.1", "stage.2"}
    assert finds_the_phone(bundle)


def test_rules_alone_train_and_export_without_torch(install, folder, cli):
    install("keywords", {"__init__.py": KEYWORDS})
    modules = ("--plugins", "keywords,rule-policy,templates")
    imports = {"PYTHONPROFILEIMPORTTIME": "1"}
    for command in (
        ("train", "--domain", "town", *modules, "--out", "ruled"),
        ("export", "onnx", "ruled"),
    ):
        assert not re.search(r"\| +torch$", cli(*command, cwd=folder, env=imports).stderr, re.M)
    assert {file.suffix for file in (folder / "exports" / "ruled").iterdir()} == {".json"}
    assert finds_the_phone(folder / "exports" / "ruled")


def test_a_rule_gives_the_states_from_which_logs_teach_replies(install, folder, train):
    install("keywords", {"__init__.py": KEYWORDS})
    rng = random.Random(3)
    logs = write_lines(folder / "logs.jsonl", [unlabelled(dialog(rng)) for _ in range(40)])
    run = train("wording", "--plugins", "keywords,dpl,nlg", "--data", logs)
    in_process("export", "onnx", run, "--out", bundle := folder / "wording-bundle")
    turn = mossfw.load(bundle).conversation().say("i want cuban food")
    assert (turn.state, turn.text) == ({"food": "cuban"}, "Which area?")
    assert finds_the_phone(bundle)


def test_a_phrase_bank_of_ones_own_is_checked_and_goes_with_the_bundle(folder, cli):
    own = shutil.copytree(folder / "town", folder / "own")
    bank = shutil.copytree(Path(mossfw.__file__).parent / "text/languages/en", own / "fr")
    settings = own / "domain.toml"
    settings.write_text('language = "fr"\n' + settings.read_text())
    cli("check", own)
    brief = ("--set", "epochs=1", "--set", "self_play_turns=300")
    in_process("train", "--domain", own, *brief, "--out", own / "run")
    in_process("export", "onnx", own / "run", "--out", own / "bundle")
    (bank / "offtopic.toml").unlink()
    assert "task_success" in cli("evaluate", own / "bundle", "--simulate", "2").stdout
    assert "The phrase bank cannot say" in cli("check", own, ok=False).stderr


def test_the_seed_fixes_the_weights_in_any_process(folder, train, cli):
    brief = ("--set", "epochs=1")
    cli("train", "--domain", "town", *QUICK, *brief, "--out", "again", cwd=folder)
    runs = (train("once", *brief), folder / "again", train("other", *brief, "--seed", "1"))
    once, again, other = (manifest(run)["files"]["weights.safetensors"] for run in runs)
    assert once == again != other


def test_self_play_counts_dates_from_a_fixed_day():
    demo = mossfw.load().knowledge.latest
    knowledge = mossfw.Knowledge(demo.domain, load_language("en"), demo.tables, demo.features)
    read_backs = [
        turn.response
        for dialog in self_play(knowledge, mossfw.load().pipeline, 3000, 0, Conventions())
        for turn in dialog.turns
        if turn.labels["state"].get("date") == "tomorrow" and ", at " in turn.response
    ]
    assert read_backs
    assert all("Thursday 13 March" in text for text in read_backs)


def test_the_vocabulary_comes_from_the_training_split(base):
    tokens = json.loads((base / "vocabulary.json").read_text())["tokens"]
    assert "want" in tokens
    assert "fancy" not in tokens


def test_a_fraction_with_the_rest_raw(train):
    run = train("mixed", "--fraction", "0.6", "--rest", "raw")
    assert (
        manifest(run)["data"]["dialogs"] | {"real": 40, "raw": 16}
        == manifest(run)["data"]["dialogs"]
    )
    assert finds_the_phone(run)


def test_any_turn_may_lack_any_label(folder, train):
    rng = random.Random(1)
    records = [dialog(rng) for _ in range(60)]
    for turn in (turn for record in records for turn in record["turns"]):
        for name in ("state", "response"):
            if rng.random() < 0.25:
                del turn[name]
    assert finds_the_phone(train("gaps", "--data", write_lines(folder / "gaps.jsonl", records)))


def test_raw_text_trains_unlabelled_decoders_through_their_hidden_states(folder, train):
    rng = random.Random(2)
    records = [unlabelled(dialog(rng)) for _ in range(8)]
    raw = ["--data", write_lines(folder / "raw.jsonl", records), "--preset", "paper"]
    one, two = (
        load_file(train(f"raw{n}", *raw, "--set", f"epochs={n}") / "weights.safetensors")
        for n in (1, 2)
    )
    moved = {name for name in one if (one[name] != two[name]).any()}
    assert "decoders._nlu.gru.plain.weight_hh_l0" in moved
    assert "decoders._nlu.generate.weight" not in moved


def test_retraining_learns_a_new_word_and_keeps_the_rest(folder, base, cli):
    turns = [{"user": "i want souvlaki", "state": {"food": "greek"}}]
    new = write_lines(folder / "new.jsonl", [{"turns": turns}])
    assert mossfw.load(base).conversation().say("i want souvlaki").state != {"food": "greek"}
    options = ("--out", folder / "patched", "--retrain", "--set", "epochs=15")
    assert "Warning" not in cli("train", "--from", base, "--data", new, *options).stderr
    assert mossfw.load(folder / "patched").conversation().say("i want souvlaki").state == {
        "food": "greek"
    }
    assert finds_the_phone(folder / "patched")
    assert "souvlaki" not in (folder / "patched" / "vocabulary.json").read_text()


def test_retraining_names_the_dialogs_that_it_did_not_learn(folder, base, cli):
    clashing = [
        {
            "id": food,
            "turns": [{"user": "the usual", "state": {"food": food}}],
        }
        for food in ("greek", "cuban")
    ]
    new = write_lines(folder / "clashing.jsonl", clashing)
    options = ("--out", folder / "torn", "--retrain", "--set", "epochs=2")
    said = cli("train", "--from", base, "--data", new, *options).stderr
    assert re.search("still gets [12] of the new dialogs wrong, such as (greek|cuban)", said)


def test_ctrl_c_leaves_a_usable_run_beside_the_good_one(folder, base):
    before = manifest(base)
    command = ["train", "--domain", "town", *QUICK, "--set", "epochs=5000", "--out", "base"]
    process = subprocess.Popen(
        [sys.executable, "-m", "mossfw", *command],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(line.startswith("Epoch  3") for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert manifest(base) == before
    assert manifest(folder / "base-interrupted")["report"]["interrupted"]
    assert mossfw.load(folder / "base-interrupted").conversation().say("thai food").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--plugins", "nlu,dpl,nlg"], "needs 'state'"),
        (["--set", "dropout=2"], "no value for dropout"),
        (["--preset", "best"], "default, large, paper"),
        (["--device", "abacus"], "cannot use the device"),
        (["--data", "missing.jsonl"], "does not exist"),
    ],
)
def test_a_failed_training_names_the_cause_and_keeps_the_run(train, base, arguments, message):
    before = manifest(base)
    assert message in train("base", *arguments, ok=False).stderr
    assert manifest(base) == before


def test_a_folder_of_other_things_is_never_replaced(train, folder):
    assert "is not a run" in train("town", ok=False).stderr
    assert (folder / "town" / "domain.toml").exists()


def test_export_publishes_nothing_if_the_back_ends_disagree(base, folder, monkeypatch):
    from mossfw.export import bundle, network

    export_encoder = network.export_encoder

    def without_linear_before_reset(*arguments):
        model = export_encoder(*arguments)
        gru = next(node for node in model.graph.node if node.op_type == "GRU")
        next(a for a in gru.attribute if a.name == "linear_before_reset").i = 0
        return model

    monkeypatch.setattr(network, "export_encoder", without_linear_before_reset)
    with pytest.raises(mossfw.ModelError, match="'encoder' differs from PyTorch"):
        bundle.export_bundle(base, folder / "refused")
    assert not list(folder.glob("*refused*"))


def test_evaluate_scores_and_writes_predictions(folder, base, cli):
    done = cli(
        "evaluate", base, "--json", "--predictions", "turns.jsonl", "--split", "train", cwd=folder
    )
    scores = json.loads(done.stdout)
    assert scores["protocol"] == "published"
    assert scores["joint_goal_accuracy"] == scores["grounded_success"] == scores["match"] == 1
    turns = [json.loads(line) for line in (folder / "turns.jsonl").read_text().splitlines()]
    assert [turn["turn"] for turn in turns[:5]] == [0, 1, 2, 3, 0]
    assert len(turns) == 160


def test_evaluate_sees_wrong_states(folder, base, cli):
    record = dialog(random.Random(0), "test")
    record["turns"][2]["state"] = {"food": "martian"}
    data = write_lines(folder / "wrong.jsonl", [record])
    scores = json.loads(
        cli("evaluate", base, "--json", "--data", data, "--protocol", "live").stdout
    )
    assert (scores["joint_goal_accuracy"], scores["grounded_success"]) == (0.75, 0)


def test_evaluate_never_writes_over_its_input(folder, base, cli):
    data = folder / "dialogs.jsonl"
    before = data.read_bytes()
    assert "inputs" in cli("evaluate", base, "--data", data, "--predictions", data, ok=False).stderr
    assert data.read_bytes() == before


def test_another_language_with_gaps_in_its_own_acts(tmp_path, cli):
    rng, records = random.Random(0), []
    for _ in range(80):
        part = rng.choice(["Lüfter", "Akku", "Bildschirm"])
        turn = {"user": f"Mein {part} ist kaputt", "state": {"teil": part}}
        turn |= {"response": f"Bitte tauschen Sie den {part} im Laden aus."}
        records.append(
            {
                "turns": [
                    turn | ({"system_act": [{"intent": "tausch"}]} if rng.random() < 0.7 else {})
                ]
            }
        )
    cli("init", "de", "--dialogs", write_lines(tmp_path / "de.jsonl", records), cwd=tmp_path)
    cli("train", "--domain", "de", "--set", "epochs=40", cwd=tmp_path)
    turn = mossfw.load(tmp_path / "runs" / "de").conversation().say("Mein Akku ist kaputt")
    assert turn.text == "Bitte tauschen Sie den Akku im Laden aus."
    scores = json.loads(cli("evaluate", "runs/de", "--split", "all", "--json", cwd=tmp_path).stdout)
    assert scores["dpl_accuracy"] == 1


def test_an_experiment_resumes_and_writes_its_results(folder, cli):
    command = ["experiment", "--domain", "town", "--studies", "table4,figure3", "--jobs", "1"]
    command += ["--set", "epochs=1", "--set", "recombine=false"]
    assert "12 runs to do" in cli(*command, cwd=folder).stderr
    results = folder / "experiments" / "town"
    next((results / "cells").iterdir()).unlink()
    assert "1 runs to do, 11 done" in cli(*command, cwd=folder).stderr
    assert "| MOSS w/o NLU | – | " in (results / "results.md").read_text()
    assert (results / "figure3.png").read_bytes().startswith(b"\x89PNG")
