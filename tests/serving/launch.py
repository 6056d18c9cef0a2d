"""`mossfw`, with a booking that tests can count and hold up through files in the working folder."""

import time
from pathlib import Path

from mossfw.builtin import demo
from mossfw.cli import main


def book_table(**arguments):
    with Path("bookings").open("a") as bookings:
        bookings.write(f"{arguments}\n")
    while Path("hold").exists():
        time.sleep(0.02)
    return {"reference": f"R{len(Path('bookings').read_text().splitlines())}"}


# Not under the test below, because spawned workers import this file too.
demo.book_table = book_table

if __name__ == "__main__":
    main()
