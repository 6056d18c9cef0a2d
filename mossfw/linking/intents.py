"""Chooses a message's intents from the tagger's odds and the words' settled roles."""

from mossfw.linking.message import CLEAR, Message
from mossfw.linking.names import QUESTIONS
from mossfw.linking.questions import kinds_of
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import BOUNDS, IN_NAME, IS_NAME, IS_VALUE, is_known

# An intent that sets the rest of a message aside must be this sure to stand beside another.
_SURE = 0.85
_SLIGHT = ("greet", "thanks", "ok", "yes", "no", "any")
_OVERRIDING = ("human", "help", "out")


def chosen_intents(message: Message) -> set[str]:
    odds = message.intent_odds
    best = max(odds, key=odds.__getitem__)
    intents = {i for i, p in odds.items() if p > 0.5 and (p > _SURE or i not in _OVERRIDING)}
    intents.add(best)
    if "restart" in intents and "find" in intents and not message.says("anew"):
        intents.remove("restart")
    if message.holds("restarts") or (message.holds("withdrawn") and "w" in message.roles):
        intents = intents - {"out", "another"} | {"restart"}
    if odds[best] < 0.8 and not any(message.links) and not any(map(is_known, message.words)):
        return intents if best == "find" else {"out"}  # Keys hit at random are no yes.
    if best in _SLIGHT and _says_more(message, odds[best]):
        return {"find"}
    if "yesno" in intents and any(message.follows("what_the", p) for p in message.content):
        intents.add("ask")
    if message.listed(0, "listing") and best in ("find", "values") and "ask" not in message.roles:
        intents = intents - {"values"} | {"list"}
    if "more" in intents and message.says("one_other") and not message.says("pages"):
        intents = intents - {"more"} | {"another"}
    if "ask" in intents and message.holds("contents"):
        intents.discard("another")
    if "values" in intents and _names_a_row(message):
        intents = intents - {"values"} | {"ask"}
    if _seeks_rows(message, intents):
        intents = intents - {"ask", "values"} | {"find"}
    if {"find", "yesno"} <= intents:
        intents.remove(min(("find", "yesno"), key=odds.__getitem__))
    if {"ask", "count"} <= intents:
        intents.remove("ask")
    if "count" in intents and _counts_within_a_row(message):
        intents = intents - {"count"} | {"ask"}
    of_a_row = "name" in message.roles or message.says("pronouns")
    doubted = odds["find"] > 0.2 and not of_a_row
    if "yesno" in intents and (
        doubted or not (message.says("auxiliaries") or (of_a_row and "?" in message.words))
    ):
        intents = intents - {"yesno"} | (set() if "ask" in intents else {"find"})
    shows = message.listed(0, "showing") and message.words[-1][-1] == "s"
    if shows and all(p in message.nouns or message.listed(p, "grammar") for p in message.content):
        intents = intents - {"find"} | {"list"}  # "Show me books"
    asks_something = (
        {"ask", "col", "nth"}.intersection(message.roles)
        or odds["count"] > 0.5
        or message.says("details")
    )
    if "ask" in intents and not asks_something:
        intents = intents - {"ask"} or {"find"}
    if {"list", "find"} <= intents and "best" in message.roles and "top" not in message.roles:
        intents.remove("list")
    if best == "out" and message.holds("ended") and IS_VALUE in message.links:
        return {"find"}  # "My old kettle broke" is in want of a new one.
    if best in ("out", "help") and (
        odds[best] < 0.9 or odds["find"] > (0.5 if message.nouns else 0.6)
    ):
        return _despite_doubt(message) or intents
    return intents


def in_context(message: Message, intents: set[str], setting: Setting, named: bool) -> set[str]:
    """The intents once it is known whether the message names a row, or has one in view."""
    odds, in_view = message.intent_odds, named or setting.shown
    if intents & QUESTIONS == {"yesno"} and not (in_view or message.ignored):
        intents = intents - {"yesno"} | {"find"}  # With no row in view, it asks if there is one.
    if (
        len(setting.shown) > 1
        and message.listed(0, "auxiliaries")
        and message.says("universal", 1, 4)
        and not message.says("single", 1, 4)
    ):
        return intents - {"find", "compare"} | {"yesno"}  # "Do both have a timer?"
    of_the_place = message.says("there", max(2, len(message.words) - 2))
    if of_the_place and setting.shown and message.listed(0, "auxiliaries") and "find" in intents:
        return intents - {"find"} | {"yesno"}  # "Is parking available there?"
    if setting.focus and intents == {"find"} and _asks_of_a_flag(message, setting):
        return {"yesno"}
    if intents == {"ask"} and not in_view and (message.says("overall") or kinds_of(message)):
        return {"values"}
    terse = len(message.content) == 1 or odds["ask"] > odds["values"]
    if "values" in intents and setting.shown and terse:
        return intents - {"values"} | {"ask"}
    if intents == {"find"} and not named and _asks_for_values(message):
        return {"values"}
    of_one = intents == {"count"} and len(setting.shown) == 1
    if of_one and (_counts_a_cell(message) or _counts_of_it(message)):
        return {"ask"}
    return intents


def _asks_of_a_flag(message: Message, setting: Setting) -> bool:
    """As in "is assembly required?", and "are there any steps?" after a wish for none."""
    rest = [p for p in message.content if not message.listed(p, "grammar", "demands")]
    if not (rest and message.listed(0, "auxiliaries") and all(map(message.is_flag, rest))):
        return False
    wished = any(slot in setting.state for place in rest for slot in message.senses[place])
    return not message.holds("with") and (wished or rest[0] == 1)


def _asks_for_values(message: Message) -> bool:
    """As in "which states have a resort with 30 lifts?"."""
    plural = (p for p in message.having("ask") if message.words[p][-1] == "s")
    asked = [p for p in plural if message.follows("which", p) and p not in message.nouns]
    return any(column.slot.kind == "choice" for column, _ in message.meant(asked)[:1])


def _counts_a_cell(message: Message) -> bool:
    """Whether a bare "how many …?" after a row is about one of its numbers."""
    rest = [p for p in message.content if not message.listed(p, "grammar", "asking")]
    meant = (column for column, score in message.meant(rest)[:1] if score > 0.3)
    if (
        len(rest) != 1
        or message.says("auxiliaries")
        or not any(c.measure in ("count", "") and c.slot.kind == "number" for c in meant)
    ):
        return False
    message.recast(rest, "ask")
    return True


def _counts_of_it(message: Message) -> bool:
    """As in "how many people have taken it?" and "how many of those have sold?"."""
    rest = [p for p in message.content if not message.listed(p, "grammar")]
    sold = any(column.attribute.name == "popularity" for column, _ in message.meant(rest)[:1])
    of_it = message.listed(message.content[-1], "single") and not message.nouns
    if message.amounts or not (of_it or (sold and all(message.senses[p] for p in rest[1:]))):
        return False
    message.recast([p for p in rest if message.senses[p] or message.is_telling(p)], "ask")
    return True


def _names_a_row(message: Message) -> bool:
    """As in "which colours does the Aurora come in?"."""
    runs = message.runs(p for p in message.having("w", "name") if message.links[p] == IS_NAME)
    cells = (message.matcher.whole(tuple(message.terms[p] for p in run)) for run in runs)
    named = any(sum(len(cell.rows) for cell in own) == 1 for own in cells)
    asked = message.meant(message.having("ask"))[:1]
    return named and not message.nouns and any(c.slot.kind != "name" for c, _ in asked)


def _seeks_rows(message: Message, intents: set[str]) -> bool:
    """Whether a seeming question is a search, as in "which models are out of stock?"."""
    if intents.isdisjoint(("ask", "values")) or "name" in message.roles:
        return False
    which = any(p in message.nouns and message.follows("which", p) for p in message.content)
    asked = [p for p in message.having("ask") if p not in message.nouns]
    flags = [p for p in message.content if message.is_flag(p) and p not in message.nouns]
    return bool(flags) and set(asked) <= set(flags) and (which or "find" in intents)


def _says_more(message: Message, sure: float) -> bool:
    """Whether a message that seems a mere greeting, yes or no has too much else in it."""
    dated = any(amount.kind == "date" for amount in message.amounts) and message.says("asking")
    valued = any(
        message.links[p] == IS_VALUE and message.is_telling(p) for p in message.having("w")
    )
    strange = any(message.is_telling(p) and not is_known(message.words[p]) for p in message.content)
    unheard = strange and len(message.content) > 2 and message.intent_odds["ok"] == sure
    return dated or valued or unheard or (sure < 0.55 and len(message.content) > 3)


def _despite_doubt(message: Message) -> set[str]:
    """The intent of a message that seems off topic, if the table has the words that matter."""
    named = (p for p in message.having("name", "w") if message.links[p] in (IN_NAME, IS_NAME))
    if any(message.is_telling(p) and not is_known(message.words[p]) for p in named):
        return {
            "ask"
            if message.says("asking")
            else "yesno"
            if message.listed(0, "auxiliaries")
            else "find"
        }
    runners_up = [intent for intent in ("ask", "find") if message.intent_odds[intent] > 0.4]
    if runners_up and any(map(message.senses.__getitem__, message.having("ask", "best", "col"))):
        return {runners_up[0]}
    if "find" in runners_up and any(place in message.nouns for place in message.having("it")):
        return {"find"}
    likely = (p for p in message.content if message.wished[p] > 0.3 or message.roles[p] == "eq")
    # A synonym is too little: "outside the UK" is no wish for British food.
    stated = (p for p in likely if message.links[p] == IS_VALUE)
    spelled = any(message.matcher.is_indexed(message.terms[place]) for place in stated)
    return {"find"} if spelled else set()


def _counts_within_a_row(message: Message) -> bool:
    """Whether "how many" is of a column, as in "how many seats", and not of rows."""
    if "name" in message.roles and not message.nouns and IS_VALUE not in message.links:
        return True
    # "How many do you have left?"
    last = {c.attribute.name for c, s in message.meant(message.content[-1:])[:1] if s > CLEAR}
    searches = (
        message.nouns or message.amounts or ("w" in message.roles and "name" not in message.roles)
    )
    units = any(  # "How many bottles of it", unlike "how many perfumes"
        message.listed(p + 1, "partitive") and p not in message.nouns
        for p in message.having("it")
        if p + 1 < len(message.words)
    )
    if (units or not searches) and last & {"stock", "popularity"}:
        return True
    after = [
        p
        for p in message.content
        if p and message.listed(p - 1, "asking") and not message.listed(p, "asking")
    ][:1]
    of_rows = any(p in message.nouns or message.links[p] == IS_VALUE for p in after)
    counted = (column for column, score in message.meant(after)[:1] if score > CLEAR)
    return (
        not of_rows
        and any(c.slot.kind == "number" for c in counted)
        and not set(BOUNDS) & set(message.roles)
    )
