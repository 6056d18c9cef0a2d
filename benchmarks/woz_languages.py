"""Writes WOZ 2.0 in Italian or German as a native corpus.

    python benchmarks/woz_languages.py FOLDER OUT.jsonl

FOLDER holds one language's `woz_{train,validate,test}_XX.json`, gzipped or not, from `data/woz/` of
nmrksic/neural-belief-tracker (Mrkšić et al. 2017).
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

from mossfw.files import write_text

SPLITS = {"train": "train", "validate": "dev", "test": "test"}
_INDIFFERENT = ("non importa", "es ist egal")


def _turn(turn: dict[str, Any], following: dict[str, Any] | None) -> dict[str, Any]:
    pairs = [(item["act"], *pair) for item in turn["belief_state"] for pair in item["slots"]]
    state = {
        slot: "dontcare" if value in _INDIFFERENT else value
        for act, slot, value in pairs
        if act == "inform"
    }
    requests = [value for act, _, value in pairs if act == "request"]
    reply = {"response": following["system_transcript"]} if following else {}
    return {"user": turn["transcript"], "state": state, "requests": requests, **reply}


def convert(folder: Path, out: Path) -> Path:
    lines = []
    for part, split in SPLITS.items():
        (file,) = folder.glob(f"woz_{part}_*.json*")
        raw = file.read_bytes()
        for record in json.loads(gzip.decompress(raw) if file.suffix == ".gz" else raw):
            said = record["dialogue"]
            turns = list(map(_turn, said, [*said[1:], None]))
            dialog = {"id": f"{split}-{record['dialogue_idx']}", "split": split, "turns": turns}
            lines.append(json.dumps(dialog) + "\n")
    write_text(out, "".join(lines))
    return out


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
