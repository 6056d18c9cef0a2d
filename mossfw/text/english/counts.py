"""The rules for amounts, and for how many people a party is."""

from typing import NamedTuple

from mossfw.text.parser import Rules, same


class Setting(NamedTuple):
    earlier: int | None
    """The count that "two more" adds to."""


def _sum(s: Setting, *counts: int) -> int:
    return sum(counts)


def _first(s: Setting, count: int, *rest: object) -> int:
    return count


def _more(s: Setting, count: int, sign: int, *noun: object) -> int:
    if s.earlier is None:
        raise ValueError("There is no count to add to.")
    return s.earlier + sign * count


RULES: Rules = {
    "AMOUNT": {
        "NUMBER": same,
        "a HUNDRED": same,
        "NUMBER|A? dozen": lambda s, count: 12 * (1 if count is None else count),
        "a? half -? a? -? dozen": lambda s: 6,
        "a couple|pair of?": lambda s: 2,
    },
    "TOTAL": {
        "AMOUNT PEOPLE": _first,
        "the? AMOUNT of us": same,
        "both of us": lambda s: 2,
        "us AMOUNT $": same,
    },
    "AGE": {"NUMBER -? year|years|month|months -? old|olds": lambda s, _: None},
    "GROUP": {
        "AMOUNT small|young|little|other? PERSONS|PERSON": _first,
        "AMOUNT grown -? ups": same,
        "AMOUNT couple|couples": lambda s, count: 2 * count,
        "AMOUNT AGE": _first,
    },
    "COMPANY": {
        "my|our|his|her|their best|little|baby? PERSON": lambda s, _: 1,
        "my|our|his|her|their parents": lambda s: 2,
        "my|our|his|her|their GROUP": same,
        "AMOUNT of my|our PERSONS": _first,
        "my|our|his|her|their|the|some PERSONS": None,
    },
    "MEMBER": {
        "GROUP|COMPANY": same,
        "me|myself": lambda s: 1,
        "a|an|the PERSON|PEOPLE": lambda s, _: 1,
        "a|an|my|our AGE PERSON?": lambda s, *_: 1,
        "my|our|the? twins": lambda s: 2,
        "another couple $": lambda s: 2,
        "no PERSONS": lambda s, _: 0,
        "a? few|several? PERSONS": None,
    },
    "OTHERS": {"MEMBER|LIST|TOTAL": same, "PERSON": lambda s, _: 1, "i $": lambda s: 1},
    "LIST": {
        "MEMBER ,? and|plus|+|&|with OTHERS": _sum,
        "MEMBER , LIST": _sum,
        "GROUP ,? GROUP|LIST": _sum,
        "COMPANY and|& i": lambda s, count: count + 1,
        "me|myself and|plus|+ AMOUNT more? $": lambda s, count: count + 1,
    },
    "COUNT": {
        "TOTAL|GROUP|LIST": same,
        "TOTAL and|plus|+|& MEMBER|LIST": _sum,
        "TOTAL ,? including|counting MEMBER|LIST": _first,
        "TOTAL|GROUP|LIST plus|+ AMOUNT $": _sum,
        "TOTAL|GROUP|LIST|AMOUNT minus AMOUNT $": lambda s, count, fewer: count - fewer,
        "plus AMOUNT $": lambda s, count: _more(s, count, 1),
        "minus ONE $": lambda s, count: _more(s, count, -1),
        "for - TOTAL|GROUP|AMOUNT": None,
        "minus TOTAL|GROUP": None,
        "just|only me|myself": lambda s: 1,
        "on my own": lambda s: 1,
        "by myself": lambda s: 1,
        "AMOUNT MORE PEOPLE|PERSON|PERSONS": _more,
        "AMOUNT PEOPLE? MORE $": lambda s, count, _, sign: _more(s, count, sign),
        "TOTAL with MEMBER|LIST": None,
        "AMOUNT and|plus|+|with MEMBER|LIST": None,
        "TOTAL|GROUP|LIST and|& WORD $": None,
        "TOTAL|GROUP|LIST ,? and|& a|an|another|some|my|our|his|her|their WORD": None,
        "TOTAL|GROUP|LIST|AMOUNT ,? plus|+|minus|besides|excluding WORD|MEMBER": None,
        "MEMBER , WORD and|& WORD": None,
        "AMOUNT NOUN and|plus|+ MEMBER|LIST": None,
        "AMOUNT NOUN and|plus|+ AMOUNT NOUN": None,
        "GROUP|LIST and|plus|+ AMOUNT NOUN": None,
        "AMOUNT families|tables|groups|parties of|for AMOUNT": None,
        "AMOUNT or|to|- TOTAL|GROUP": None,
        "TOTAL or|maybe AMOUNT": None,
        "FRACTION PEOPLE|PERSONS": None,
        "a? few|several|some PEOPLE": None,
    },
    "FIGURES": {
        "AMOUNT|FRACTION": same,
        "NUMBER plus|+ NUMBER": _sum,
        "NUMBER ,? or|-|maybe NUMBER": None,
        "AMOUNT and a half": None,
        "NUMBER ,? no|sorry ,? NUMBER": None,
        "minus NUMBER": None,
    },
    # What may stand for a count when nothing else was said.
    "BARE_COUNT": {
        "none|nil|nobody": lambda s: 0,
        "no PERSONS|PERSON|PEOPLE": lambda s, _: 0,
        "me|myself": lambda s: 1,
        "AMOUNT WORD": _first,
    },
}
