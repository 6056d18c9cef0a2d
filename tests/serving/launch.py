"""`mossfw`, with a booking, a table and waits that tests steer by files in the working folder."""

import time
from pathlib import Path

from mossfw.builtin import demo
from mossfw.cli import main
from mossfw.runtime.live import LiveKnowledge
from mossfw.serving import conversations, protocol


def book_table(**arguments):
    with Path("bookings").open("a") as bookings:
        bookings.write(f"{arguments}\n")
    while Path("hold").exists():
        time.sleep(0.02)
    return {"reference": f"R{len(Path('bookings').read_text().splitlines())}"}


def current(self, read=LiveKnowledge.current):
    while Path("stuck").exists():
        time.sleep(0.02)
    return read(self)


# Not under the test below, because spawned workers import this file too.
demo.book_table = book_table
LiveKnowledge.current = current
if Path("impatient").exists():
    conversations.TURN_SECONDS = protocol.STALL_SECONDS = 1

if __name__ == "__main__":
    main()
