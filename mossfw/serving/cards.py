"""The rows that a reply speaks of, as the widget shows them."""

import re
from typing import Any

from pydantic import BaseModel

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.filling import show
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import cell_items
from mossfw.sheets.headers import attribute_of
from mossfw.text.thesaurus import Attribute

_DETAILS, _LONGEST_DETAIL = 3, 40
_URL = re.compile(r"(?i)https?://[^\s/]\S*")
_PATH = re.compile(r"/(?![/\\])\S*")
_SITE = re.compile(r"(?i)([a-z\d-]+\.)+(?!html?$|php$)[a-z]{2,}(/\S*)?")
_PICTURE = re.compile(r"(?i)\.(jpe?g|png|gif|webp|svg|avif)(\?|$)")
_PRESENTING = {"offer", "list", "comparison"}
_OF_ACTIONS = {"confirm", "stands", "done"}


class Card(BaseModel):
    name: str
    price: str
    details: list[tuple[str, str]]
    picture: str | None
    link: str | None


def cards_of(turn: dict[str, Any], knowledge: Knowledge) -> list[Card]:
    """A card for each row that the reply presents, and none for one that merely stays in focus."""
    act, cards = turn["system_act"], []
    intents = {item["intent"] for item in act}
    told = {item.get("slot") for item in act if item["intent"] == "inform"}
    for row in turn["entities"]:
        if not (slots := _slots_of(row, knowledge)):
            continue
        card = _card(row, slots, knowledge)
        named = card.name and card.name in turn["text"] and not intents & _OF_ACTIONS
        pictured = any(slot.name in told and _address(row, slot) for slot in slots)
        if named or pictured or intents & _PRESENTING or len(turn["entities"]) > 1:
            cards.append(card)
    return cards


def _slots_of(row: Row, knowledge: Knowledge) -> list[Slot]:
    """The columns of the searchable table that has such rows, if there is one."""
    tables = (list(table.slots.values()) for table in knowledge.tables.values())
    return next((slots for slots in tables if row.keys() <= {s.column for s in slots}), [])


def _card(row: Row, slots: list[Slot], knowledge: Knowledge) -> Card:
    filled = [slot for slot in slots if cell_items(row.get(slot.column))]
    filled.sort(key=lambda slot: -_attribute(slot).rank)
    name, price, details = "", "", []
    addresses: dict[str, str] = {}
    prices = [s for s in slots if s.kind == "number" and _attribute(s).name == "price"]
    for slot in filled:
        attribute = _attribute(slot)
        is_price = slot in prices
        text = show(row[slot.column], slot, knowledge, money=is_price)
        if slot.kind == "name":
            name = text
        elif address := _address(row, slot):
            is_picture = attribute.name == "image" or _PICTURE.search(address)
            addresses.setdefault("picture" if is_picture else "link", address)
        elif is_price and (slot.label == "price" or len(prices) == 1):
            price = text
        elif slot.searchable and slot.kind != "flag" and len(text) <= _LONGEST_DETAIL:
            details.append((slot.label, text))
    picture, link = addresses.get("picture"), addresses.get("link")
    return Card(name=name, price=price, details=details[:_DETAILS], picture=picture, link=link)


def _address(row: Row, slot: Slot) -> str | None:
    """The cell's first http or https URL. In a column of links or pictures, a path will do."""
    cell = str(next(iter(cell_items(row.get(slot.column))), ""))
    text = re.split(r"[,|]\s*(?=https?://)", cell)[0]
    kind = _attribute(slot).name
    if kind in ("website", "image") and _PATH.fullmatch(text):
        return text
    if kind == "website" and _SITE.fullmatch(text):
        return f"https://{text}"
    return text if _URL.fullmatch(text) else None


def _attribute(slot: Slot) -> Attribute:
    return attribute_of(slot.label, slot.kind == "number")
