"""What a patch learns and what else it changes, over the model-written sets in `patches/`.

    python benchmarks/patches.py [--split test] [--plugins nlu,dst,dpl,nlg] [--runs FOLDER]

Each message is sent as a conversation's first, and after each of the set's `contexts`. A
question about a row is sent after the message that finds the row instead.
"""

import argparse
import tomllib
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.schema.values import normal
from mossfw.training.patch import patch
from mossfw.training.recipe import Recipe, with_settings
from mossfw.training.train import train

SETS = Path(__file__).with_suffix("")
_QUICK = ("self_play_turns=16000", "epochs=3")
Correction = dict[str, Any]


def base_run(name: str, table: str | None, modules: list[str] | None, runs: Path) -> Path:
    """The unpatched run, which is trained only if `runs` does not hold it yet."""
    run = runs / "-".join([name if table else "demo", *(modules or ())])
    if not run.exists():
        with TemporaryDirectory() as folder:
            if table:
                Path(folder, f"{name}.csv").write_text(table, encoding="utf-8")
                create_folder(Path(folder, name), [f"{folder}/{name}.csv"], None)
            corpus = find_corpus(f"{folder}/{name}" if table else None, None)
            train(corpus, run, modules, with_settings(Recipe(), _QUICK))
    return run


def as_dialog(correction: Correction, bot: mossfw.Bot) -> mossfw.Dialog:
    """The correction as the inspector saves it."""
    turns, state = [], {}
    if "after" in correction:
        shown = bot.conversation().say(correction["after"])
        state = shown.state
        turns.append(mossfw.DialogTurn(correction["after"], shown.text, {"state": state}))
    labels = {"user_act": [{"intent": correction.get("intent")}], "corrected": ["user_act"]}
    if "intent" not in correction:
        read = {"state": correction.get("state", state), "requests": correction.get("requests", [])}
        labels = read | {"corrected": ["state"]}
    turns.append(mossfw.DialogTurn(correction["say"], None, labels))
    return mossfw.Dialog(correction["say"], tuple(turns))


def is_as_taught(turn: mossfw.Turn, correction: Correction) -> bool:
    if "intent" in correction:
        return correction["intent"] in [item["intent"] for item in turn.user_act]
    values = correction.get("taught", correction.get("state", {}))
    held = all(normal(turn.state.get(slot)) == normal(value) for slot, value in values.items())
    return held and set(correction.get("requests", ())) <= set(turn.requests)


def answers(bot: mossfw.Bot, text: str, contexts: list[str | None]) -> list[mossfw.Turn]:
    turns = []
    for context in contexts:
        conversation = bot.conversation()
        if context:
            conversation.say(context)
        turns.append(conversation.preview(text))
    return turns


def score(path: Path, modules: list[str] | None, runs: Path, misses: list[str]) -> Counter[str]:
    """For each kind of message, how many there were, and how many had the outcome in question."""
    chosen = tomllib.loads(path.read_text(encoding="utf-8"))
    run = base_run(path.stem, chosen.get("table"), modules, runs)
    old, corrections = mossfw.load(run), chosen["corrections"]
    with TemporaryDirectory() as folder:
        new = mossfw.load(patch(run, [as_dialog(c, old) for c in corrections], Path(folder, "new")))
    counts: Counter[str] = Counter()
    everywhere = [None, *chosen["contexts"]]

    def count(kind: str, text: str, marks: list[bool], wanted: bool) -> None:
        counts.update({f"{kind} of": len(marks), kind: sum(marks)})
        if (not wanted) in marks:
            misses.append(f"{path.stem}, {kind} {sum(marks)}/{len(marks)}: {text}")

    for one in corrections:
        contexts = [one["after"]] if "after" in one else everywhere
        for kind, texts in (("corrected", [one["say"]]), ("paraphrases", one["alike"])):
            for text in texts:
                count(
                    kind, text, [is_as_taught(t, one) for t in answers(new, text, contexts)], True
                )
                counts[f"{kind} before"] += sum(
                    is_as_taught(turn, one) for turn in answers(old, text, contexts)
                )
        for text in one.get("negated", ()):
            pairs = zip(answers(old, text, contexts), answers(new, text, contexts), strict=True)
            marks = [is_as_taught(b, one) and not is_as_taught(a, one) for a, b in pairs]
            count("negations carried", text, marks, False)
    lines = (SETS / "unrelated.txt").read_text(encoding="utf-8").splitlines()[1:]
    near = [text for one in corrections for text in one["near"]]
    for kind, texts in (("near misses changed", near), ("others changed", lines)):
        for text in texts:
            pairs = zip(answers(old, text, everywhere), answers(new, text, everywhere), strict=True)
            count(kind, text, [any(_outcome(a) != _outcome(b) for a, b in pairs)], False)
    return counts


def _outcome(turn: mossfw.Turn) -> tuple[Any, ...]:
    return turn.text, turn.state, turn.requests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="dev", choices=["dev", "test"])
    parser.add_argument("--plugins", help="Default: the linker.")
    parser.add_argument("--runs", type=Path, default=Path("runs/patches"))
    parser.add_argument("--misses", action="store_true", help="List the messages that went wrong.")
    options = parser.parse_args()
    modules = options.plugins and options.plugins.split(",")
    misses: list[str] = []
    for path in sorted(SETS.glob("*.toml")):
        if tomllib.loads(path.read_text(encoding="utf-8"))["split"] == options.split:
            counts = score(path, modules, options.runs, misses)
            kinds = [kind for kind in counts if f"{kind} of" in counts]
            shown = (f"{kind} {counts[kind]}/{counts[f'{kind} of']}" for kind in kinds)
            before = counts["paraphrases before"]
            print(f"{path.stem}: {', '.join(shown)}; paraphrases before the patch {before}")
    print(*misses * options.misses, sep="\n")


if __name__ == "__main__":
    main()
