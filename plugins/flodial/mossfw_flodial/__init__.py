"""FloDial (Raghu et al. 2021): laptop troubleshooting that follows six flowcharts."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mossfw import Corpus, DataError, Dialog, DialogTurn, Domain, DomainSource, Slot, hookimpl

FLOWCHARTS = (
    "laptop_battery",
    "laptop_drive",
    "laptop_overheating",
    "lcd_problem",
    "power",
    "wireless",
)
_SPLIT_BY_POSITION = ("train", "train", "train", "dev", "test")
_ANSWERS = {"yes": "affirm", "no": "deny"}

Chart = dict[str, Any]


def load(data: Path | None) -> Corpus:
    if data is None or not (data / "test_dialogs.json").is_file():
        raise DataError(
            "FloDial needs --data: a folder with test_dialogs.json and knowledge-sources/."
        )
    try:
        records = json.loads((data / "test_dialogs.json").read_bytes())
        charts = {
            name: json.loads((data / "knowledge-sources" / f"{name}.json").read_bytes())
            for name in FLOWCHARTS
        }
        ids = sorted((id for id in records if records[id]["flowchart"] in charts), key=int)
        dialogs = tuple(
            Dialog(id, tuple(_turns(records[id], charts)), _SPLIT_BY_POSITION[position % 5])
            for position, id in enumerate(ids)
        )
    except (OSError, ValueError, LookupError) as error:
        raise DataError(f"Cannot read FloDial from {data}: {error!r}") from None
    states = [t.labels["state"] for d in dialogs if d.split == "train" for t in d.turns]
    nodes = tuple(sorted({state["node"] for state in states if "node" in state}))
    # As text, these are not looked for in what is said: "power" is mostly just a word.
    slots = tuple(
        Slot(name, "text", searchable=True, open=False, values=values)
        for name, values in (("flowchart", FLOWCHARTS), ("node", nodes))
    )
    return Corpus(dialogs, Domain("flodial", slots, solution="*:chart-*", public=True))


def _turns(record: dict[str, Any], charts: dict[str, Chart]) -> Iterator[DialogTurn]:
    """The state is the flowchart and the last chart node that the agent reached."""
    name, node = record["flowchart"], None
    said = record["utterences"]
    for user, agent in zip(said[::2], said[1::2], strict=True):
        source = agent.get("grounded_doc_id")
        labels = {
            "user_act": [{"intent": _user_intent(node, source, charts[name])}],
            "state": {"flowchart": name} | ({"node": f"{name}:{node}"} if node else {}),
            "requests": [],
            "system_act": [{"intent": f"{name}:{source}" if source else "bye"}],
        }
        yield DialogTurn(user["utterance"], agent["utterance"], labels)
        if source and source.startswith("chart-"):
            node = source


def _user_intent(node: str | None, source: str | None, chart: Chart) -> str:
    """FloDial has no user acts. The edge that the agent took shows what the user answered."""
    if source is None:
        return "thanks"
    if source.startswith("faq-"):
        return "question"
    edges = chart["edges"].get((node or "").removeprefix("chart-"), {})
    taken = (answer for answer, target in edges.items() if f"chart-{target}" == source)
    return _ANSWERS.get(next(taken, ""), "describe")


@hookimpl
def mossfw_domains() -> list[DomainSource]:
    return [DomainSource("flodial", load)]
