"""Whether a wish for a column is a yes or a no. Headers and cells may be worded either way:
`Pets allowed` or `No pets`, "Included" or "None"."""

from mossfw.linking.message import Message
from mossfw.linking.profile import Column, Profile
from mossfw.schema.domain import Slot
from mossfw.schema.values import Value
from mossfw.sheets.headers import header_words


def flag_value(message: Message, column: Column, places: list[int], negated: bool) -> str:
    """`negated` says that the user wants the words, as they were said, not to hold."""
    lists, header = message.profile.lists, header_words(column.slot.column)
    said = [message.words[place] for place in places]
    flips = [negated, is_freed(message, places) and lists["free"].isdisjoint(header)]
    # "In stock" is a no to `Out of stock`, and "pets" to `No pets`.
    denied = is_denial(message.profile, column.slot)
    lacks = message.says("lacking", places[0] - 2, places[-1] + 1)
    denies = denied and message.says("denying", places[-1] + 1 - len(header), places[-1] + 1)
    cues = sum(message.listed(p, "negations") for p in range(max(0, places[0] - 4), places[-1]))
    if negated and cues == 1 and not message.says("sold", places[0] - 2, places[-1] + 1):
        lacks = denies = False  # The tagger has counted the one word, as in "cutting out sugar".
    flips += [lacks or denies, denied or not lists["lacking"].isdisjoint(header)]
    # So is "pet friendly" to `Toxic to pets`, and "my own" to `Shared bathroom`.
    flips.append(not lists["harms"].isdisjoint(header) and not message.says("harms"))
    flips.append(not lists["shared"].isdisjoint(header) and message.says("unshared"))
    flips.append(any(_differ_in_prefix(message, word, other) for word in said for other in header))
    flips.append(_is_other_stage(message, said, header))
    _takes_suffix(message, places, "harmless")
    return "no" if sum(flips) % 2 else "yes"


def is_denial(profile: Profile, slot: Slot) -> bool:
    """Whether a header opens with a no, as `Not suitable for children` does."""
    return any(word in profile.terms.denials for word in header_words(slot.column)[:1])


def presence(message: Message, column: Column, places: list[int], negated: bool) -> Value | None:
    """For "with a garden" or "no garden", where some cells say "None"."""
    if not (lacking := message.profile.lacking.get(column.slot.name)):
        return None
    if (
        negated
        or message.says("denying", places[0] - 1, places[0] + 1)
        or is_freed(message, places)
    ):
        return lacking if lacking[1:] else lacking[0]
    return {"not": lacking}


def is_freed(message: Message, places: list[int]) -> bool:
    """As in "nut free"."""
    return _takes_suffix(message, places, "free")


def _takes_suffix(message: Message, places: list[int], name: str) -> bool:
    """Whether a word of that list comes next. It is then accounted for."""
    after = places[-1] + 1 + (message.words[places[-1] + 1 : places[-1] + 2] == ["-"])
    follows = message.says(name, after, after + 1)
    message.used.update([after] * follows)
    return follows


def _differ_in_prefix(message: Message, word: str, other: str) -> bool:
    """As "furnished" and "unfurnished" do."""
    term = message.profile.terms.term
    pairs = ((word, other), (other, word))
    return any(
        one.startswith(prefix) and one != prefix and term(one.removeprefix(prefix)) == term(two)
        for prefix in message.profile.lists["un"]
        for one, two in pairs
    )


def _is_other_stage(message: Message, said: list[str], header: list[str]) -> bool:
    """What is "assembled" does not `Need assembly`, and who "needs training" is not `Trained`."""
    demands = message.profile.lists["demands"]
    done = [any(w.endswith("ed") and w not in demands for w in own) for own in (said, header)]
    if not demands.isdisjoint(header):
        return done == [True, False]
    asks = message.intent_odds["yesno"] > 0.5 and message.says("demands")
    return asks and done == [False, True] and header[-1] not in message.profile.lists["statuses"]
