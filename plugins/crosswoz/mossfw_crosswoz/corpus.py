"""Reads CrossWOZ's dev and test sets. Its labels map one to one onto mossfw's values and acts."""

import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mossfw import Act, Corpus, DataError, Dialog, DialogTurn, Row, State, Value, cell_items
from mossfw_crosswoz.domain import DOMAIN, FILES

_TRAINING_DIALOGS = 450
_NUMBER = r"(\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"{_NUMBER}[元分]?(?:-{_NUMBER}[元分]?|(以上)|(以下))?")
_GENERAL = {"thank": "thanks"}


def load(data: Path | None) -> Corpus:
    if data is None or not (data / "val.json.zip").is_file():
        raise DataError(
            "CrossWOZ needs --data: a folder with val.json.zip, test.json.zip and database/."
        )
    try:
        tables = {
            name: [columns for _, columns in json.loads((data / "database" / file).read_bytes())]
            for name, file in FILES.items()
        }
        labels = _Labels(tables)
        dialogs = [
            Dialog(id, tuple(labels.turns(record["messages"])), split)
            for id, record, split in _records(data)
        ]
    except (OSError, zipfile.BadZipFile, ValueError, LookupError) as error:
        raise DataError(f"Cannot read CrossWOZ from {data}: {error!r}") from None
    return Corpus(tuple(dialogs), DOMAIN, tables)


def _records(data: Path) -> Iterator[tuple[str, dict[str, Any], str]]:
    for part in ("val", "test"):
        with zipfile.ZipFile(data / f"{part}.json.zip") as archive:
            records = json.loads(archive.read(f"{part}.json"))
        for position, (id, record) in enumerate(records.items()):
            tuning = "train" if position < _TRAINING_DIALOGS else "dev"
            yield id, record, "test" if part == "test" else tuning


class _Labels:
    def __init__(self, tables: dict[str, list[Row]]) -> None:
        self._items = {
            item
            for rows in tables.values()
            for row in rows
            for column in ("推荐菜", "酒店设施")
            for item in cell_items(row.get(column))
        }

    def turns(self, messages: list[dict[str, Any]]) -> Iterator[DialogTurn]:
        for user, system in zip(messages[::2], messages[1::2], strict=True):
            act = self._user_act(user["dialog_act"])
            labels = {
                "user_act": act,
                "state": self._state(system["sys_state_init"]),
                "requests": list(dict.fromkeys(i["slot"] for i in act if i["intent"] == "request")),
                "system_act": _system_act(system["dialog_act"]),
            }
            yield DialogTurn(user["content"], system["content"], labels)

    def _state(self, domains: dict[str, dict[str, Any]]) -> State:
        return {
            f"{domain}.{column}": self._value(f"{domain}.{column}", text)
            for domain, columns in domains.items()
            for column, text in columns.items()
            if text and column != "selectedResults"
        }

    def _value(self, slot: str, text: str) -> Value:
        if (
            slot.endswith(("推荐菜", "酒店设施"))
            and text not in self._items
            and len(text.split()) > 1
        ):
            return {"all": text.split()}
        if slot not in DOMAIN.slot or DOMAIN.slot[slot].kind != "number":
            return text
        if not (match := _RANGE.fullmatch(text)):
            return "0" if text == "免费" else text
        low, high, above, below = match.groups()
        if high:
            return {"min": json.loads(low), "max": json.loads(high)}
        return {"min" if above else "max": json.loads(low)} if above or below else low

    def _user_act(self, items: list[list[str]]) -> Act:
        act: Act = []
        for intent, domain, column, value in items:
            column, _, facility = column.partition("-")
            slot = f"{domain}.{column}"
            if intent == "General":
                act.append({"intent": _GENERAL.get(domain, domain)})
            elif intent == "Select":
                act.append({"intent": "select", "slot": f"{domain}.周边{value}"})
            elif facility and value == "否":
                act.append({"intent": "inform", "slot": slot, "value": {"not": [facility]}})
            elif said := facility or value:
                act.append(
                    {"intent": intent.lower(), "slot": slot, "value": self._value(slot, said)}
                )
            else:
                act.append({"intent": intent.lower(), "slot": slot})
        return act


def _system_act(items: list[list[str]]) -> Act:
    """Values are left out, since the database supplies them."""
    act: Act = []
    for intent, domain, column, _ in items:
        item = {"intent": domain if intent == "General" else intent.lower()}
        if column != "none":
            item["slot"] = f"{domain}.{column.partition('-')[0]}"
        if column == "名称":
            item["intent"] = "offer"
        act += [] if item in act else [item]
    return sorted(act, key=lambda item: item["intent"] == "inform")
