import json

import mossfw_emotion as plugin
import pytest
from attrs import evolve

import mossfw
from mossfw import DialogTurn
from mossfw.testing import (
    chat_without,
    check_metric,
    check_module,
    check_package,
    sample_replays,
    train_briefly,
)

# No word list would call this surprised, so only the corpus can have taught it.
SAID = {"wow, is that so": "surprised", "thanks, great": None, "a table please": None}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emotion")
    turns = (
        {"user": text, "state": {}, "emotion": label, "response": "Noted."}
        for text, label in list(SAID.items()) * 40
    )
    (data := folder / "moods.jsonl").write_text(
        "\n".join(json.dumps({"turns": [turn]}) for turn in turns)
    )
    return train_briefly(folder, ["emotion", "dst", "dpl", "nlg"], data=data, epochs=12)


def test_conforms():
    check_package("mossfw-emotion")
    check_module(plugin.mossfw_modules()[0])


@pytest.mark.parametrize(
    ("text", "emotion"),
    [
        ("Thanks, that's perfect!", "pleased"),
        ("Thanks, but this is useless.", "annoyed"),
        ("That was not very helpful", "annoyed"),
        ("I'm not angry", "neutral"),
        ("Sorry, I meant Thai", "apologetic"),
        ("", "neutral"),
    ],
)
def test_the_word_list(text, emotion):
    assert plugin.derive(DialogTurn(text)) == emotion


def test_accuracy_counts_only_the_corpus_labels():
    (metric,) = plugin.mossfw_metrics()
    sample = sample_replays()[0]
    turns = [
        evolve(
            sample.turns[0],
            predicted={"emotion": "pleased"},
            gold={"emotion": gold},
            labelled=frozenset(labelled),
        )
        for gold, labelled in [("pleased", ["emotion"]), ("sad", ["emotion"]), ("pleased", [])]
    ]
    replay = evolve(sample, turns=turns, fields=frozenset(["emotion"]))
    assert metric.count(replay) == (1, 2)
    check_metric(metric, [replay])


def test_the_policy_attends_to_it(bundle):
    steps = {step.name: step for step in mossfw.load(bundle).plan.steps}
    assert "emotion" in steps["dpl"].attends
    assert "emotion" not in steps["nlg"].attends
    assert (bundle / "emotion.onnx").is_file()


def test_the_bundle_learned_both_kinds_of_label_and_needs_no_plugin(bundle):
    turns = chat_without("mossfw-emotion", bundle, [x for text in SAID for x in (text, "/reset")])
    assert [turn["emotion"] for turn in turns] == ["surprised", "pleased", "neutral"]
    assert all(turn["text"] for turn in turns)
