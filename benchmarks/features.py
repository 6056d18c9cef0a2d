"""Each feature at its usual size and at a larger one, through the CLI, Python and HTTP.

    python benchmarks/features.py [imports] [lists] [faq] [records] [test] [patch]

With no name it runs them all. The last column is the larger size's time over the usual one's.
"""

import asyncio
import json
import random
import statistics
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import shop
from measure import MOSSFW, measure
from server import serving

import mossfw
from mossfw.evaluation.suites import run_files
from mossfw.training.patch import patch

Figures = dict[str, float]
"""Seconds, by what was timed."""

_WRITERS = {
    "CSV": (shop.write_csv, "csv"),
    "workbook": (shop.write_workbook, "xlsx"),
    "Shopify": (shop.write_shopify, "csv"),
    "WooCommerce": (shop.write_woocommerce, "csv"),
    "SQLite": (shop.write_sqlite, "db"),
}
_TURNS, _QUESTION = 150, "do you have a waterproof jacket?"
_ASKED = (
    "How do I clean",
    "Can I return",
    "How do I repair",
    "Is there a warranty on",
    "Who makes",
)
products = cache(shop.products)


def seconds(run: Callable[..., object], *arguments: Any) -> float:
    began = perf_counter()
    run(*arguments)
    return perf_counter() - began


def command(work: Path, *arguments: object) -> float:
    return measure(*MOSSFW, *arguments, cwd=work).seconds


def build(work: Path, *options: object) -> tuple[Path, float]:
    """The bundle, and the time of `init`, `train` and `export` together."""
    steps = (("init", "bot", *options), ("train", "--domain", "bot"), ("export", "onnx"))
    return work / "exports" / "bot", sum(command(work, *step) for step in steps)


@cache
def shop_bundle(root: Path, rows: int) -> Path:
    (work := root / f"shop{rows}").mkdir()
    return build(work, "--table", shop.write_csv(work / "products.csv", products(rows)))[0]


def turns(bundle: Path, messages: list[str], intent: str) -> Figures:
    """Each message opens a conversation, and most must be answered with the intent."""
    bot, times, right = mossfw.load(bundle), [], 0
    bot.warm_up()
    for message in messages:
        chat, began = bot.conversation(), perf_counter()
        turn = chat.say(message)
        times.append(perf_counter() - began)
        right += any(item["intent"].startswith(intent) for item in turn.system_act)
    if 2 * right < len(messages):
        raise SystemExit(f"Only {right} of {len(messages)} messages were answered with {intent}.")
    piped = measure(*MOSSFW, "chat", bundle, stdin="\n/reset\n".join(messages))
    with serving(str(bundle), "sqlite") as server:
        served = asyncio.run(server.load(1, [[message] for message in messages]))
    return {
        "a turn, Python": statistics.median(times),
        "a turn, CLI (mean)": (piped.seconds - piped.first_line_seconds) / len(messages),
        "a turn, HTTP": statistics.median(served),
        "start to first reply, CLI": piped.first_line_seconds,
    }


def importing(kind: str, work: Path, size: int) -> Figures:
    write, suffix = _WRITERS[kind]
    rows = products(size)
    table = write(work / f"products.{suffix}", rows)
    figures = {"`init`": command(work, "init", "bot", "--table", table)}
    command(work, "train", "--domain", "bot")
    run = work / "runs" / "bot"
    figures["load and a reply, Python"] = seconds(
        lambda: mossfw.load(run, table).conversation().say(_QUESTION)
    )
    with serving(str(run), "sqlite", "--table", str(table)) as server:
        write(table, rows[1:])
        (figures["the turn after a change, HTTP"],) = asyncio.run(server.load(1, [[_QUESTION]]))
    return figures


def lists(work: Path, size: int) -> Figures:
    rng, rows = random.Random(0), products(1000)[:_TURNS]
    forms = ("list the {} cheapest {} ones", "show me the top {} {} ones by rating")
    messages = [
        rng.choice(forms).format(rng.randint(3, 9), row["Name"].split()[-2]) for row in rows
    ]
    return turns(shop_bundle(work.parent, size), list(dict.fromkeys(messages)), "list")


def faq(work: Path, size: int) -> Figures:
    things = [" ".join(row["Name"].split()[1:-1]).lower() for row in products(3000)[:size]]
    entries = [
        {"question": f"{_ASKED[n % len(_ASKED)]} the {thing}?", "answer": f"See page {n}: {thing}."}
        for n, thing in enumerate(things)
    ]
    bundle, built = build(work, "--faq", shop.write_csv(work / "faq.csv", entries))
    leads = ("hi, ", "quick question: ", "please tell me, ", "sorry, ", "hello! ")
    messages = [lead + entry["question"].lower() for entry in entries[:30] for lead in leads]
    return {"`init`, `train`, `export`": built} | turns(bundle, messages, "faq")


def records(work: Path, size: int) -> Figures:
    orders = [
        {"order_id": f"ORD-{n}", "email": f"{n}@example.com", "status": "shipped", "total": n % 90}
        for n in range(100_000, 100_000 + size)
    ]
    options = ("--key", "order_id", "--verify", "email")
    bundle, built = build(work, "--table", shop.write_csv(work / "orders.csv", orders), *options)
    asked = random.Random(0).sample(orders, _TURNS)
    messages = [f"Where is order {order['order_id']}? {order['email']}" for order in asked]
    return {"`init`, `train`, `export`": built} | turns(bundle, messages, "record")


def test(work: Path, size: int) -> Figures:
    bundle, file = shop_bundle(work.parent, 1000), work / "tests.toml"
    case = '[[test]]\nname = "{0}"\n[[test.turn]]\nsay = "anything under ${0}?"\n'
    case += 'reply_has = "{0}"\n[[test.turn]]\nsay = "what colour is it?"\nreply_has = "olour"\n'
    file.write_text("".join(case.format(20 + number) for number in range(size)))
    return {
        "CLI": command(work, "test", file, "--model", bundle),
        "Python": seconds(lambda: list(run_files([file], mossfw.load(bundle)))),
    }


def patching(work: Path, size: int) -> Figures:
    bundle, dialogs = shop_bundle(work.parent, 1000), []
    for row in products(1000)[:size]:
        said = f"something in {row['Name'].split()[1].lower()} style"
        labels = {"state": {"Colour": row["Colour"]}, "requests": [], "corrected": ["state"]}
        dialogs.append(mossfw.Dialog(said, (mossfw.DialogTurn(said, None, labels),)))
    file = work / "corrections.jsonl"
    file.write_text("".join(json.dumps(dialog.to_dict()) + "\n" for dialog in dialogs))
    return {
        "CLI": command(work, "train", "--from", bundle, "--data", file, "--out", "patched"),
        "Python": seconds(patch, bundle, dialogs, work / "again"),
        "start to first reply after it": measure(
            *MOSSFW, "chat", work / "patched", stdin=_QUESTION
        ).first_line_seconds,
    }


def compare(
    name: str, time: Callable[[Path, int], Figures], sizes: tuple[int, int], root: Path
) -> None:
    folders = [root / f"{name.split()[0]}-{size}" for size in sizes]
    for folder in folders:
        folder.mkdir()
    usual, large = map(time, folders, sizes)
    for what in usual:
        pair = (
            f"{s:.2f} s" if s > 0.05 else f"{1000 * s:.2f} ms" for s in (usual[what], large[what])
        )
        row = (f"{name}: {what}", f"{sizes[0]:,} and {sizes[1]:,}", *pair)
        print(f"| {' | '.join(row)} | {large[what] / usual[what]:.1f} |", flush=True)


def main(wanted: list[str], root: Path) -> None:
    rows = (1000, 10_000)
    features = {
        "imports": [(f"{kind} import", partial(importing, kind), rows) for kind in _WRITERS],
        "lists": [("Lists", lists, rows)],
        "faq": [("FAQ", faq, (30, 3000))],
        "records": [("Records in a CSV file", records, (10_000, 100_000))],
        "test": [("`test`", test, (50, 500))],
        "patch": [("Patch", patching, (10, 100))],
    }
    if not features.keys() >= {*wanted}:
        raise SystemExit(__doc__)
    print("| Feature | Sizes | Usual | Larger | Ratio |\n" + "|---" * 5 + "|")
    for feature in wanted or features:
        for name, time, sizes in features[feature]:
            compare(name, time, sizes, root)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
