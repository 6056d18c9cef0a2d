"""Schema-Guided Dialogue: `dialogues_*.json` beside `schema.json`, one service at a time."""

from collections.abc import Container
from pathlib import Path
from typing import Any

from mossfw import Act, Corpus, DataError, Dialog, DialogTurn, choices, read_records, split_part
from mossfw.builtin.readers.sgd_schema import intent_name, plain, service_domain
from mossfw.builtin.readers.turns import expecting, user_intent

_SPLITS = ("train", "train", "train", "dev", "test")


def _locate(path: Path) -> tuple[Path, list[Path], str]:
    """The schema, the files of dialogs, and the service that was asked for."""
    name, service = split_part(path)
    path = Path(name)
    if path.is_dir():
        return path / "schema.json", sorted(path.glob("dialogues_*.json")), service
    return path.with_name("schema.json"), [path], service


def accepts(path: Path) -> bool:
    schema, files, _ = _locate(path)
    return bool(files) and files[0].match("dialogues_*.json") and schema.is_file()


def read(path: Path) -> Corpus:
    schema, files, name = _locate(path)
    with expecting(path, "the Schema-Guided Dialogue format"):
        services = {service["service_name"]: service for _, service in read_records(schema)}
        by_service: dict[str, list[Any]] = {}
        for _, record in (found for file in files for found in read_records(file)):
            if len(record["services"]) == 1:
                kept = by_service.setdefault(record["services"][0], [])
                if name in ("", record["services"][0]):
                    kept.append(record)
        if not name and len(by_service) == 1:
            [name] = by_service
        if name not in by_service:
            raise DataError(
                f"Name a service, as {split_part(path)[0]}#SERVICE. "
                f"Those with dialogs of their own: {choices(by_service)}."
            )
        service, records = services[name], by_service[name]
        splits = [_SPLITS[position % len(_SPLITS)] for position in range(len(records))]
        train = [record for record, split in zip(records, splits, strict=True) if split == "train"]
        domain, tables = service_domain(service, records, train)
        intents = {intent["name"]: intent_name(intent) for intent in service["intents"]}
        dialogs = tuple(
            Dialog(record["dialogue_id"], _turns(record["turns"], intents, domain.slot), split)
            for record, split in zip(records, splits, strict=True)
        )
    return Corpus(dialogs, domain, tables)


def _turns(
    messages: list[Any], intents: dict[str, str], slots: Container[str]
) -> tuple[DialogTurn, ...]:
    turns = []
    state: dict[str, str] = {}
    previous = ""
    for user, system in zip(messages[::2], [*messages[1::2], None], strict=False):
        frame = user["frames"][0]
        accepted = {s: list(map(plain, v)) for s, v in frame["state"]["slot_values"].items()}
        state = {
            slot: _spelling(values, state.get(slot), user["utterance"], previous)
            for slot, values in accepted.items()
        }
        labels: dict[str, Any] = {
            "state": state,
            "requests": frame["state"]["requested_slots"],
            "user_act": _user_act(frame, intents),
        }
        if spellings := {slot: values for slot, values in accepted.items() if len(values) > 1}:
            labels["spellings"] = spellings
        if system:
            previous = system["utterance"]
            labels["system_act"] = [
                {"intent": raw["act"].lower()}
                | ({"slot": raw["slot"]} if raw["slot"] in slots else {})
                for raw in system["frames"][0]["actions"]
            ]
        turns.append(DialogTurn(user["utterance"], previous if system else None, labels))
    return tuple(turns)


def _spelling(accepted: list[str], carried: str | None, *texts: str) -> str:
    """The spelling that a model can copy: from its last state, the utterance or the response."""
    if carried is not None and carried in accepted:
        return carried
    for text in texts:
        if said := [value for value in accepted if value.lower() in text.lower()]:
            return max(said, key=len)
    return accepted[0]


def _user_act(frame: dict[str, Any], intents: dict[str, str]) -> Act:
    act: Act = []
    for raw in frame["actions"]:
        item = {"intent": user_intent(raw["act"])}
        if raw["act"] == "INFORM_INTENT":
            item["intent"] = intents[raw["values"][0]]
        elif raw["slot"] and raw["slot"] != "intent":
            item["slot"] = raw["slot"]
            if raw["values"] and raw["act"] != "REQUEST":
                item["value"] = plain(raw["values"][0])
        act.append(item)
        if raw["act"] == "AFFIRM_INTENT" and frame["state"]["active_intent"] in intents:
            # A yes to "Shall I book it?" asks for the transaction.
            act.append({"intent": intents[frame["state"]["active_intent"]]})
    return act
