"""What a turn that looks up an order costs, with a hundred rows in PostgreSQL and with ten million.

    python benchmarks/records.py postgresql+psycopg://USER@localhost/DATABASE [ROWS]

It makes two tables of made-up orders in that database, and drops them at the end.
"""

import random
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import sqlalchemy as sql
from measure import MOSSFW, measure, show

import mossfw

_TURNS, _FIRST = 2000, 100_000
_MAKE = """
CREATE UNLOGGED TABLE {table} AS
    SELECT 'ORD-' || n AS order_id, n || '@example.com' AS email, 'shipped' AS status,
        date '2027-01-01' + n % 90 AS expected_delivery
    FROM generate_series({first}, {last}) n;
ALTER TABLE {table} ADD PRIMARY KEY (order_id);
ANALYZE {table}
"""


def build(url: str, rows: int, work: Path) -> mossfw.Bot:
    source, options = f"{url}#bench_orders_{rows}", ("--key", "order_id", "--verify", "email")
    init = measure(*MOSSFW, "init", work / str(rows), "--table", source, *options)
    measure(*MOSSFW, "train", "--domain", work / str(rows), cwd=work)
    chat = measure(*MOSSFW, "chat", work / "runs" / str(rows), stdin="where is my order?\n")
    show(f"{rows:,} rows: `init`", f"{init.seconds:.1f} s")
    show(f"{rows:,} rows: start", f"{chat.first_line_seconds:.1f} s, {chat.mebibytes:.0f} MiB")
    return mossfw.load(work / "runs" / str(rows))


def time_lookups(bots: dict[int, mossfw.Bot]) -> dict[int, list[float]]:
    """The bots take turns, so that a busy machine slows them alike."""
    rng, seconds = random.Random(0), {rows: [] for rows in bots}
    for _ in range(_TURNS):
        for rows, bot in bots.items():
            number, began = _FIRST + rng.randrange(rows), perf_counter()
            turn = bot.conversation().say(f"Where is order ord-{number}? {number}@example.com")
            seconds[rows].append(perf_counter() - began)
            assert turn.entity["order_id"] == f"ORD-{number}"
    return seconds


def main(url: str, many: int) -> None:
    engine, made = sql.create_engine(url), []
    try:
        for rows in (100, many):
            table = f"bench_orders_{rows}"
            with engine.begin() as connection:
                making = _MAKE.format(table=table, first=_FIRST, last=_FIRST + rows - 1)
                connection.execute(sql.text(making))
            made.append(table)
        with TemporaryDirectory() as work:
            seconds = time_lookups({rows: build(url, rows, Path(work)) for rows in (100, many)})
    finally:
        with engine.begin() as connection:
            for table in made:
                connection.execute(sql.text(f"DROP TABLE {table}"))
    medians = {rows: statistics.median(own) for rows, own in seconds.items()}
    for rows, own in seconds.items():
        p95 = statistics.quantiles(own, n=20)[-1]
        show(f"{rows:,} rows: a turn", f"{medians[rows] * 1e3:.2f} ms, p95 {p95 * 1e3:.2f} ms")
    show("Ratio of the medians", f"{medians[many] / medians[100]:.2f}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 10_000_000)
