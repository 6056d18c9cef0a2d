"""Decides whether a message is about a record, such as an order, and what it gives or asks."""

from mossfw.answers.record_facts import SUMMARY, tell, unanswerable
from mossfw.answers.record_questions import Asked, questions
from mossfw.db.records import Records
from mossfw.dialog.compose import compose, listing, phrase
from mossfw.dialog.credentials import Heard, credentials
from mossfw.dialog.policy import MISSES_BEFORE_HANDOFF
from mossfw.dialog.records import Claim, claim_of, is_in_view, reach, saying
from mossfw.dialog.requests import declined, is_delicate, requested_action
from mossfw.linking.tagger import is_known
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.domain import RecordSpec
from mossfw.text.tokens import join, tokenize

_OF_A_DELIVERY = frozenset([SUMMARY, "status", "arrival", "shipped", "tracking"])
_SOCIAL = frozenset(
    ["bye", "thanks", "human", "restart", "help", "greet", "affirm", "deny", "acknowledge"]
)


def answer(frame: Frame) -> Proposal | None:
    """The reply to a message that gives a key or a second factor, or asks about a record."""
    return next(filter(None, (_answer(records, frame, False) for records in _by_fit(frame))), None)


def explain(frame: Frame) -> Proposal | None:
    """The reply to what was left to the other asides, and which none of them took."""
    tables, claim = _by_fit(frame), claim_of(frame)
    if "restart" in frame.intents and claim:  # The next person at this screen gets no record.
        forgotten = {"record": {"wrong": claim.get("wrong", 0)}}
        return Proposal([{"intent": "restart"}], memory=forgotten)
    if frame.payload or frame.given or _is_taken(frame):
        return None
    found = None
    if rivals := _has_rivals(frame):
        found = next(filter(None, (_answer(records, frame, True) for records in tables)), None)
    found = found or (None if rivals and frame.is_unclear else _unasked(tables, frame))
    return found and found._replace(used=frame.words)


def _has_rivals(frame: Frame) -> bool:
    """Whether another aside, such as a FAQ, may know the words that this one does not."""
    return sum(kind.aside for kind in frame.answers) > 1


def _is_taken(frame: Frame) -> bool:
    """Whether the message is for an action, or is one of the owner's phrasings."""
    domain = frame.knowledge.domain
    own = {*domain.phrasings, *(action.name for action in domain.actions)}
    of_done = "done" in frame.memory and frame.knowledge.cues_in(("cancel", "status"), frame.words)
    return "task" in frame.memory or bool(frame.intents & own or of_done or requested_action(frame))


def _unasked(tables: list[Records], frame: Frame) -> Proposal | None:
    """What a bot that has nothing to search says to a message that is about no record."""
    knowledge, intents, claim = frame.knowledge, frame.intents, claim_of(frame)
    offers = not intents.isdisjoint(("greet", "help"))
    is_social = intents & _SOCIAL and not offers
    if knowledge.domain.tables or not tables or is_social or _is_taken(frame):
        return None
    records, spec = tables[0], tables[0].spec
    if any(intent in knowledge.domain.replies for intent in intents):
        return None
    misses = 0 if offers else claim.get("misses", 0) + 1
    claim = claim_of(frame, spec.name) | {"misses": misses}
    if misses >= MISSES_BEFORE_HANDOFF:
        return saying("handoff", spec, claim, frame)
    if claim.get("held") and not offers:
        return unanswerable(spec, claim, frame)
    if claim.get("key") and claim.get("awaits"):
        asking = reach(records, claim, frame).proposal
    else:
        asking = saying("record_help", spec, claim | {"awaits": "key"}, frame)
    if offers or not asking.act:
        return asking
    template = join([phrase(knowledge, "unheard"), compose(asking.act, frame)])
    return asking._replace(act=[{"intent": "clarify"}, *asking.act], template=template)


def _anew(frame: Frame) -> Claim:
    return {"wrong": claim_of(frame).get("wrong"), "awaits": "key"}


def _by_fit(frame: Frame) -> list[Records]:
    """The tables, with first the one that the message names, and then the one in view."""
    last, words = claim_of(frame).get("table"), frame.words
    return sorted(
        frame.knowledge.records.values(),
        key=lambda records: (records.spec.noun not in words, records.spec.name != last),
    )


def _answer(records: Records, frame: Frame, last_resort: bool) -> Proposal | None:
    spec, knowledge, domain = records.spec, frame.knowledge, frame.knowledge.domain
    claim: Claim = claim_of(frame, spec.name) | {"misses": 0}
    asking, in_view = questions(knowledge, spec.name), "table" in claim and is_in_view(frame)
    awaited = claim.get("awaits") if in_view else None
    heard = credentials(knowledge, spec.name).read(frame.text, awaited, str(claim.get("key", "")))
    own = asking.says("own", heard.rest)
    if domain.tables and not (in_view or heard.key or own or spec.plural in heard.rest):
        return None
    action, asked = requested_action(frame), asking.read(heard.rest)
    if action and action.record != spec.name:
        return None
    if heard.key and not _gives_key(records, heard, asked, frame, in_view or own or bool(action)):
        heard, asked = Heard(), asking.read(frame.words)
    gives_up = awaited and asking.says("giving_up", frame.words)
    answers = own or action or (not gives_up and _gives_factor(asked, frame, awaited))
    if heard.key or (heard.factor and answers):
        claim = _with(heard, claim, records, [] if action else asked.names)
        if action or _is_acting(frame) or not asking.says("change", heard.rest):
            return _with_further(tell(records, claim, frame), heard, frame)
        return None if _is_taught(frame) else _no_change(spec, claim, frame, True)
    others = (a.name for a in domain.actions if not is_delicate(a, knowledge))
    if action or (not own and not frame.intents.isdisjoint(others)):
        return None
    if gives_up and not own and not (_is_acting(frame) and not frame.words[2:]):
        return saying("record_dropped", spec, {"wrong": claim.get("wrong")}, frame)
    return _without_key(records, claim, asked, frame, in_view, last_resort)


def _with_further(proposal: Proposal, heard: Heard, frame: Frame) -> Proposal:
    """The reply, after word that the message's other keys were not looked up."""
    if not heard.further:
        return proposal
    fillers = {**proposal.fillers, "<further>": listing(frame.knowledge, list(heard.further[:5]))}
    return proposal._replace(act=[{"intent": "record_one"}, *(proposal.act or ())], fillers=fillers)


def _is_acting(frame: Frame) -> bool:
    """Whether an action on a record is under way."""
    name = frame.memory.get("task", {}).get("name")
    return any(action.record and action.name == name for action in frame.knowledge.domain.actions)


def _is_taught(frame: Frame) -> bool:
    return not frame.intents.isdisjoint(frame.knowledge.domain.phrasings)


def _names_a_table(frame: Frame) -> bool:
    tables = frame.knowledge.domain.tables
    return any(word in frame.words for table in tables for word in (table.noun, table.plural))


def _searches(frame: Frame) -> bool:
    """Whether the message was read as giving a value or a row of an ordinary table."""
    slots = frame.knowledge.domain.slot
    valued = (item.get("slot") for item in frame.values.get("user_act", ()) if "value" in item)
    return any(name in slots and slots[name].table for name in valued) or _names_a_table(frame)


def _gives_factor(asked: Asked, frame: Frame, awaited: str | None) -> bool:
    """Whether what looks like a second factor is the answer, and no search or call for help."""
    has_form = any(word[0].isdigit() or word == "@" for word in frame.words)
    worded = sum(map(str.isalpha, asked.unused)) > 1
    if not awaited or _names_a_table(frame) or (worded and _searches(frame)):
        return False
    return has_form or frame.intents.isdisjoint(("human", "bye", "restart", "help"))


def _gives_key(records: Records, heard: Heard, asked: Asked, frame: Frame, on_topic: bool) -> bool:
    """Whether what looks like a key is one, and no word, price or party size."""
    if heard.key.isalpha() and is_known(heard.key.lower()):
        return False
    if heard.is_marked:
        return True
    task, awaits = frame.memory.get("task", {}), claim_of(frame).get("awaits")
    if task and not awaits and ("asked" in task or not _is_acting(frame)):
        return False
    if on_topic or not frame.knowledge.domain.tables:
        return not (asked.unused and _searches(frame))
    if asked.unused or not records.shapes.fits(heard.key):
        return False
    if any("row" in item for item in frame.values.get("user_act", ())):
        return False
    if asked.names:
        return not _OF_A_DELIVERY.isdisjoint(asked.names)
    said = frame.previous.values.get("system_act") or ()
    questioned = any(item["intent"] in ("request", "relax") for item in said)
    return not (questioned or (frame.previous_state and _searches(frame)))


def _with(heard: Heard, claim: Claim, records: Records, asks: list[str]) -> Claim:
    """The claim after a key or a factor. One record's factor does not serve the next, and its
    question only does in "what about 10443?"."""
    identity, held = records.shapes.identity, claim.get("key")
    repeats = not claim.get("held") or not {"about", "and"}.isdisjoint(heard.rest)
    claim = claim | {"asks": asks or (claim.get("asks") if repeats else None)}
    if heard.key and held and identity(heard.key) != identity(str(held)):
        claim |= {"factor": None, "held": None}
    if heard.factor and heard.factor != claim.get("factor"):
        claim |= {"factor": heard.factor, "held": None}
    return claim | ({"key": heard.key} if heard.key else {})


def _without_key(
    records: Records, claim: Claim, asked: Asked, frame: Frame, in_view: bool, last_resort: bool
) -> Proposal | None:
    spec, words, domain = records.spec, frame.words, frame.knowledge.domain
    asking = questions(frame.knowledge, spec.name)
    own, changes = asking.says("own", words), asking.says("change", words)
    deferring = _has_rivals(frame) and not last_resort
    # "How much is shipping?" may be asked of the shop, and "how much was it?" only of the record.
    points = own or (in_view and claim.get("key") and asking.says("pointing", words))
    if (deferring or _is_taught(frame)) and (asked.unused or changes or not points):
        return None
    if asking.says("several", words) and not (own and claim.get("key") and asked.names):
        return saying("record_only", spec, _anew(frame) | {"asks": asked.names}, frame)
    if asking.says("another", words) and (own or not domain.tables):
        return tell(records, _anew(frame) | {"asks": asked.names}, frame)
    follows = (in_view or not domain.tables) and not asking.says("shops", words)
    strays = bool(asked.unused and (_searches(frame) or not in_view))
    if not own and not (follows and (asked.names or changes) and not strays):
        return None
    if changes:
        return _no_change(spec, claim, frame, own)
    if asked.unused and not asked.names and claim.get("held"):
        return unanswerable(spec, claim, frame)
    return tell(records, claim | {"asks": asked.names}, frame)


def _no_change(spec: RecordSpec, claim: Claim, frame: Frame, own: bool) -> Proposal | None:
    """The reply to words of changing a record that ask for none of the domain's actions."""
    knowledge, words = frame.knowledge, frame.words
    if "task" in frame.memory and (not own or _is_acting(frame)):
        return None
    if reply := declined(frame):
        return reply._replace(memory=saying("noted", spec, claim, frame).memory)
    if knowledge.has_cue("forbid", words[:4]):
        return saying("noted", spec, claim, frame)
    # "What if I cancel?" is no reason to deny that the bot can.
    verbs = {word for a in knowledge.domain.actions for word in tokenize(a.label)[:1]}
    if verbs.intersection(words):
        return saying("clarify", spec, claim, frame)
    return saying("record_cannot", spec, claim | {"awaits": None}, frame)
