"""Reads CamRest676.zip, or fetches it from its public source."""

import json
import zipfile
from pathlib import Path
from typing import Any

from mossfw import Corpus, DataError, Dialog, DialogTurn, Domain, Slot, TableSpec

URL = (
    "https://raw.githubusercontent.com/thu-spmi/LABES/"
    "60704429e21353fa161082921e016cd763f02c7f/data/CamRest676/CamRest676.zip"
)
SHA256 = "b818e0c39367b1daa60892b83e658f75ee9c644858f811229d42c7abc00a6718"
TABLE = "restaurants"
_FILES = ("CamRest676.json", "CamRestDB.json", "CamRestOTGY.json")
_FIRST_DEV, _FIRST_TEST = 405, 540


def download(url: str = URL, folder: Path | None = None, sha256: str = SHA256) -> Path:
    """The zip, fetched once into the user's cache and checked against its hash."""
    import pooch

    try:
        cache = folder or pooch.os_cache("mossfw")
        return Path(pooch.retrieve(url, f"sha256:{sha256}", "CamRest676.zip", cache))
    except (OSError, ValueError) as error:
        raise DataError(
            f"CamRest676 could not be downloaded: {error} Get the zip yourself and pass --data."
        ) from None


def load(data: Path | None) -> Corpus:
    if data is not None and data.is_dir():
        data /= "CamRest676.zip"
    if data is not None and data.exists() and not accepts(data):
        raise DataError(
            f"{data} is not CamRest676: it must be a zip that holds {', '.join(_FILES)}."
        )
    return read(data or download())


def accepts(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {Path(name).name for name in archive.namelist()} >= set(_FILES)


def read(path: Path) -> Corpus:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {Path(name).name: name for name in archive.namelist()}
            dialogs, rows, ontology = (_json(archive.read(members[name])) for name in _FILES)
        domain = _domain(ontology["informable"])
        read = tuple(_dialog(index, record, domain) for index, record in enumerate(dialogs))
    except (OSError, zipfile.BadZipFile, ValueError, LookupError) as error:
        raise DataError(f"Cannot read CamRest676 from {path}: {error}") from None
    return Corpus(read, domain, {TABLE: rows})


def _json(raw: bytes) -> Any:
    """Some public copies open with comment lines."""
    return json.loads(b"\n".join(line for line in raw.splitlines() if not line.startswith(b"#")))


def _domain(values: dict[str, list[str]]) -> Domain:
    slots = (
        Slot("name", "name", TABLE),
        Slot("food", table=TABLE, values=tuple(values["food"]), title_case=True),
        Slot("area", table=TABLE, values=tuple(values["area"]), open=False),
        Slot("pricerange", table=TABLE, values=tuple(values["pricerange"]), open=False),
        Slot("address", "text", TABLE),
        Slot("phone", "text", TABLE),
        Slot("postcode", "text", TABLE),
    )
    return Domain("camrest", slots, (TableSpec(TABLE, "restaurant"),), public=True)


def _dialog(index: int, record: dict[str, Any], domain: Domain) -> Dialog:
    turns = []
    for turn in record["dial"]:
        pairs = [(item["act"], *pair) for item in turn["usr"]["slu"] for pair in item["slots"]]
        state = {
            slot: value for act, slot, value in pairs if act == "inform" and slot in domain.slot
        }
        asked = {value for act, _, value in pairs if act == "request"}
        labels = {"state": state, "requests": [name for name in domain.slot if name in asked]}
        turns.append(DialogTurn(turn["usr"]["transcript"], turn["sys"]["sent"], labels))
    split = "train" if index < _FIRST_DEV else "dev" if index < _FIRST_TEST else "test"
    return Dialog(str(record["dialogue_id"]), tuple(turns), split)
