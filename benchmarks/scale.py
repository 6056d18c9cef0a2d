"""How time and memory grow with the table, the logs, the vocabulary and the message.

    python benchmarks/scale.py

It needs no corpus: the tables and logs are made up, and the bot is the packaged demo. The bots
of the logs have all four decoders, whose cost grows with the vocabulary.
"""

import csv
import random
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from measure import MOSSFW, epoch_seconds, measure, show

import mossfw
from mossfw.evaluation.timing import made_up_scripts, time_turns

_DECODERS = ("--plugins", "nlu,dst,dpl,nlg")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def made_up_words(count: int, rng: random.Random) -> list[str]:
    words = dict.fromkeys("".join(rng.choices(_SYLLABLES, k=4)) for _ in range(count * 2))
    return list(words)[:count]


def write_table(file: Path, rows: list[mossfw.Row], count: int, foods: int = 0) -> Path:
    """The demo's rows over again under new names; with `foods`, that many cuisines."""
    rng = random.Random(0)
    names, cuisines = made_up_words(count, rng), made_up_words(foods, rng)
    with file.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        for place, name in enumerate(names):
            row = rows[place % len(rows)]
            if place >= len(rows):
                row = row | {"name": f"{name.title()} House", "phone": f"01632 {place:06}"}
                row |= {"food": cuisines[place % foods]} if foods else {}
            writer.writerow(row)
    return file


def write_log(file: Path, rows: list[mossfw.Row], dialogs: int) -> Path:
    """Each dialog has some of 10,000 filler words, so that the vocabulary grows with the log."""
    rng = random.Random(0)
    filler = made_up_words(10_000, rng)
    with file.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["conversation", "speaker", "text"])
        for number in range(dialogs):
            row, aside = rng.choice(rows), " ".join(rng.choices(filler, k=14))
            lines = [
                f"{aside}, I want {row['food']} food in the {row['area']}",
                f"{row['name']} serves {row['food']} food in the {row['area']}.",
                "what is the address?",
                f"It is at {row['address']}.",
                "thanks, bye",
                "Goodbye.",
            ]
            writer.writerows([number, ("customer", "agent")[i % 2], t] for i, t in enumerate(lines))
    return file


def main(work: Path) -> None:
    demo = mossfw.load()
    rows, scripts = demo.stored.rows["restaurants"], made_up_scripts(demo, 1500)
    base = 0.0
    for count, foods in ((100, 0), (100_000, 0), (100_000, 50_000)):
        table = write_table(work / "table.csv", rows, count, foods)
        began = perf_counter()
        bot = mossfw.load(table=table)
        loading, figures = perf_counter() - began, time_turns(bot, scripts)
        base = base or figures["p50_ms"]
        name = f"A turn, {count:,} rows" + (f", {foods:,} values in a slot" if foods else "")
        p50, p99 = figures["p50_ms"], figures["p99_ms"]
        show(
            name, f"{p50:.2f} ms, {p50 / base:.1f} times; p99 {p99:.1f} ms; {loading:.1f} s to load"
        )
    for step in (("init", "large", "--table", table), ("check", "large")):
        show(f"`{step[0]}`, that table", f"{measure(*MOSSFW, *step, cwd=work).seconds:.1f} s")
    said = " ".join(line for script in scripts for line in script)
    for length in (200, 2000):
        long = [[said[start : start + length]] for start in range(0, 40 * length, length // 2)]
        show(f"A message of {length:,} characters", f"{time_turns(demo, long)['p50_ms']:.1f} ms")
    small = write_table(work / "restaurants.csv", rows, len(rows))
    for dialogs in (500, 5000):
        log, name = write_log(work / "log.csv", rows, dialogs), f"logs{dialogs}"
        steps = {
            "`init`": ("init", name, "--table", small, "--dialogs", log),
            "`check`": ("check", name),
            "`train`, one epoch": ("train", "--domain", name, *_DECODERS, "--set", "epochs=1"),
            "`export onnx`": ("export", "onnx"),
        }
        for step, arguments in steps.items():
            done = measure(*MOSSFW, *arguments, cwd=work)
            epoch = "".join(f"; the epoch {s} s" for s in epoch_seconds(done.output))
            show(
                f"{step}, {dialogs:,} dialogs",
                f"{done.seconds:.1f} s, {done.mebibytes:.0f} MiB{epoch}",
            )
        bot = mossfw.load(work / "exports" / name)
        words = len(bot.stored.vocabulary.words)
        show(f"A turn, {words:,} words", f"{time_turns(bot, scripts)['p50_ms']:.2f} ms")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
