"""The last module of a turn: the proposed wording if it is true of the table, else one that is."""

from collections.abc import Iterator
from typing import Any

from attrs import evolve

from mossfw.dialog.compose import compose, listing, phrase, put
from mossfw.dialog.filling import fill, options
from mossfw.dialog.policy import answers, decide
from mossfw.dialog.query import focused, relaxable
from mossfw.dialog.remarks import reads_clauses
from mossfw.dialog.templates import COUNT, Outline, Template, counted_by, statements, templates
from mossfw.pipeline.frame import Found, Frame, Output, Reply
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Row
from mossfw.schema.values import cell_items
from mossfw.text.tokens import join

_OF_NO_ROW = {"list", "values", "comparison", "examples", "clarify_words", "clarify_which"}


def ground(frame: Frame) -> Output:
    """The reply's text, with its act, its row and why any proposed wording was refused."""
    act, template, refused = _checked(frame)
    fillers = {}
    if ignored := frame.ignored:
        act, template = _with_ignored(act, template, frame)
        quoted = [put(phrase(frame.knowledge, "quoted"), value=words) for words in ignored]
        fillers["<ignored>"] = listing(frame.knowledge, quoted)
    found, proposal, entity = frame.found, frame.proposal, None
    proposed = proposal.act is not None and act[len(act) - len(proposal.act) :] == proposal.act
    memory = dict(proposal.memory) if proposed else {}
    of_search = not _OF_NO_ROW.isdisjoint([item["intent"] for item in act])
    if proposed and proposal.rows and "listed" not in memory:
        frame, entity, entries = _with_proposed_rows(frame, template)
        memory |= entries
    elif (
        found
        and found.key
        and not of_search
        and (found.told or _speaks_of_row(template, frame, found))
    ):
        entity = found.row
        memory["focus"] = focused(frame.memory.get("focus", {}), found.table, found.key)
    rows = (proposed and proposal.rows) or ([] if entity is None else [entity])
    reply = Reply(*fill(template, frame, fillers), act, entity, rows, refused, memory)
    return Output(reply.text, reply=reply)


def _with_proposed_rows(
    frame: Frame, template: Outline
) -> tuple[Frame, Row | None, dict[str, Any]]:
    """The frame that fills slots from a proposal's first row, the row in focus, and the memory.

    Several rows are remembered as a list, so that "the second one" finds its row.
    """
    rows, found = frame.proposal.rows, frame.found
    table = next(table for table in frame.knowledge.tables.values() if table.key_of_row(rows[0]))
    keys = [key for row in rows if (key := table.key_of_row(row))]
    memory: dict[str, Any] = {"table": table.name}
    if len(rows) > 1:
        memory["listed"] = {"search": None, "start": 0, "keys": keys}
        if not template.told:
            return frame, None, memory
    searched = found if found and found.table is table else None
    # A row from outside the search stays in focus only if it is pinned.
    outside = not (searched and table.filter(searched.constraints).only(keys[0]))
    memory["focus"] = focused(frame.memory.get("focus", {}), table, keys[0], outside)
    found = searched or Found(table, {}, table.filter().only(keys), len(keys))
    return frame.after({}, evolve(found, key=keys[0], row=rows[0])), rows[0], memory


def _with_ignored(act: Act, template: Outline, frame: Frame) -> tuple[Act, Outline]:
    """Open the reply with the words that were not used, whichever module worded the rest."""
    knowledge, alone = frame.knowledge, bool(act) and act[0]["intent"].startswith("clarify")
    intent = "clarify_words" if alone and act[0]["intent"] != "clarify_which" else "ignored"
    lead = compose([{"intent": intent}], frame)
    if intent == "clarify_words":
        return [{"intent": intent}], templates(knowledge).outline(lead)
    return [{"intent": intent}, *act], templates(knowledge).outline(join([lead, template.text]))


def _checked(frame: Frame) -> tuple[Act, Outline, str | None]:
    """The act and template to say, and why the proposed ones were refused."""
    values, parser = frame.values, templates(frame.knowledge)
    act, response = values.get("system_act", []), values.get("response")
    fixed, template, refused = values.get("fixed_act"), None, None
    if isinstance(response, str):
        # A fixed act and the rule policy's are true as they stand, and may hold the owner's words.
        is_true = (act == fixed) if fixed else (frame.rng or act == decide(frame))
        if is_true and (frame.rng or not frame.plugin_wording):
            return act, parser.outline(response), None
        template = parser.of_text(response)
        if is_true:
            if _only_rewords(template, act, frame):
                return act, template, None
            if fixed and values.get("answer") == "offer" and fixed == frame.proposal.act:
                fixed = None  # A plain search or question, whose wording can be checked.
            elif fixed:
                refused = "it does not say what the fixed reply says"
    elif not (fixed := fixed or _owned_act(frame)) and response is not None:
        if "response" in frame.given:
            template = parser.of_tokens(tuple(response))
        elif not (frame.payload and frame.found):  # There the network had no words to answer.
            template = parser.of_tokens(tuple(response))
            refused = None if parser.is_fluent(tuple(response)) else "it is garbled"
    if template and not fixed:
        refused = refused or violation(template, frame) or _mixed_up(template, frame)
    if template and not fixed and not refused:
        template, added = completed(template, frame)
        return [*act, *added], template, None
    act = fixed or values.get("fixed_act") or decide(frame, frame.rng)
    return act, parser.outline(compose(act, frame, frame.rng)), refused


def _only_rewords(template: Template, act: Act, frame: Frame) -> bool:
    """Whether a template has the placeholders and cues of the act's own, and adds no value."""
    parser = templates(frame.knowledge)
    usual = parser.of_text(compose(act, frame))
    if {*template.parts[1::2]} != {*usual.parts[1::2]} or template.cues != usual.cues:
        return False
    rest = parser.of_text(template.text.replace(usual.text, " "))
    added = parser.of_text(" ".join(rest.parts[::2]))
    return not (added.literal or added.broken) if added.tokens else bool(template.tokens)


def _owned_act(frame: Frame) -> Act | None:
    """The policy's act, if the domain fixes the wording of any of it."""
    replies = frame.knowledge.domain.replies
    act = frame.values.get("system_act", ()) if replies else ()
    for item in act:
        if item["intent"] in replies or f"{item['intent']}.{item.get('slot')}" in replies:
            return decide(frame) if frame.found else list(act)
    return None


def completed(template: Template, frame: Frame) -> tuple[Template, Act]:
    """Add the answers that a true reply left out, or the constraint to relax."""
    found, parser = frame.found, templates(frame.knowledge)
    added: Act = []
    if found and found.count and frame.requests:
        told = [slot.name for slot in template.told]
        added = [item for item in answers(frame) if item["slot"] not in told]
    elif (
        found
        and not found.count
        and found.constraints
        and not found.named
        and "none" in template.cues
    ):
        helpful = relaxable(found, frame)
        if not template.asked or any(slot.name not in helpful for slot in template.asked):
            added = [{"intent": "relax", "slot": helpful[0]}]
    if added:
        template = parser.of_text(
            join([parser.of_tokens(statements(template)).text, compose(added, frame)])
        )
    return template, added


def _speaks_of_row(template: Outline, frame: Frame, found: Found) -> bool:
    if name := frame.knowledge.domain.name_slot.get(found.table.name):
        return name in template.told or found.named
    return any(slot.name not in found.constraints for slot in template.told) or found.count == 1


def violation(template: Template, frame: Frame) -> str | None:
    """Why the template may not be the reply, or None if it may."""
    if template.broken:
        return "it is malformed"
    found = frame.found
    if found is None:
        return next(_without_table(template, frame), None)
    if template.literal:
        return "it states a value or number in its own words"
    busy = found.changed or bool(frame.requests)
    if "bye" in template.cues and (busy or not _leaving(frame)):
        return "it ends a conversation that the user has not ended"
    if any(slot.table != found.table.name for slot in template.told) or (
        len(frame.knowledge.tables) > 1 and _names_another_table(template, frame, found)
    ):
        return "it speaks of another table"
    reasons = _with_rows if found.count else _without_rows
    return next(reasons(template, frame, found, busy), None)


def _mixed_up(template: Template, frame: Frame) -> str | None:
    """Why true values stand in a false sentence, going by English word order.

    A decoder that has learned several tables' replies can splice two of them.
    """
    if (
        (found := frame.found) is None
        or len(frame.knowledge.tables) < 2
        or not reads_clauses(frame)
    ):
        return None
    slots = frame.knowledge.domain.slot_by_token
    counted = (slots[token] for token in counted_by(template) if token in slots)
    if any(slot.kind == "choice" and slot.name not in found.constraints for slot in counted):
        return "it counts by a value that only one row has"
    details = [s for s in template.spoken if s.kind == "text" and s.table == found.table.name]
    if any(s.kind == "text" for s in template.told) and any(
        s not in template.told for s in details
    ):
        return "it gives one detail for another"
    return None


def _names_another_table(template: Template, frame: Frame, found: Found) -> bool:
    """Whether it has the noun of other tables only, as "there are <count> trains" may."""
    specs = frame.knowledge.domain.tables
    named = {spec.name for spec in specs if {spec.noun, spec.plural} & {*template.tokens}}
    return bool(named) and found.table.name not in named


def _leaving(frame: Frame) -> bool:
    return "user_act" not in frame.values or bool(frame.intents & {"bye", "thanks", "deny"})


def _without_table(template: Template, frame: Frame) -> Iterator[str]:
    if any(slot.name not in frame.state for slot in template.told) or template.listed:
        yield "no table holds the value"
    if COUNT in template.tokens:
        yield "no table holds the count"
    if frame.requests:
        yield "no table holds the answer"
    if frame.knowledge.domain.lacks_its_table and (template.literal or template.cues - {"bye"}):
        yield "it reports on a table that the bot does not have"


def _describes_search(template: Template, found: Found) -> bool:
    """A claim about how many there are holds for the whole search, not for a part of it."""
    named = {slot.name for slot in template.told}
    simple = all(isinstance(value, str) for value in found.constraints.values())
    return not named & found.constraints.keys() or (simple and named >= found.constraints.keys())


def _without_rows(template: Template, frame: Frame, found: Found, busy: bool) -> Iterator[str]:
    if template.listed or COUNT in template.tokens or template.cues & {"only", "several"}:
        yield "it counts or lists rows, and none matches"
    if any(slot.name not in found.constraints for slot in template.told):
        yield "it speaks of a row, and none matches"
    if frame.requests and not found.changed:
        yield "it answers for a row, and none matches"
    if "none" not in template.cues and (busy or template.told):
        yield "it does not say that nothing matches"
    if not _describes_search(template, found) or (found.named and template.told):
        yield "it denies more than was searched for"
    if any(slot.name not in found.constraints for slot in template.spoken):
        yield "it blames a constraint that was not given"


def _with_rows(template: Template, frame: Frame, found: Found, busy: bool) -> Iterator[str]:
    row = found.row or {}
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    names_row = name in template.told if name else bool(template.told)
    counts = COUNT in template.tokens or template.cues & {"only", "several"}
    if found.exhausted:
        yield "there is no other row"
    if "none" in template.cues:
        yield "it says that nothing matches, and something does"
    if counts and (found.specific or not _describes_search(template, found)):
        yield "it counts something other than the search"
    if counts and ("only" in template.cues) != (found.count == 1):
        yield "it gets the number of matches wrong"
    for slot in template.told:
        if not cell_items(row.get(slot.column)):
            yield f"the row has no {slot.name}"
        shared = isinstance(found.constraints.get(slot.name), str)
        if not (shared or names_row or (found.told and not counts)):
            yield "it tells of a row that it has not named"
        if counts and not shared and not names_row:
            yield "it gives one row's value to all"
    if any(slot.kind == "flag" for slot in template.spoken):
        yield "it answers yes or no in its own words"
    if frame.requests and not (names_row or found.told):
        yield "it answers for a row that it has not named"
    asked = [slot for slot in template.asked if slot.table == found.table.name]
    if any(not slot.searchable or slot.name in frame.state for slot in asked):
        yield "it asks what needs no asking"
    for listed, count in template.listed.items():
        if len(options(found, listed, count)) < count:
            yield "it lists more options than there are"
    if found.named and found.changed and found.constraints:
        # Asked whether a named row has something, a bare offer would read as a yes.
        asked_of_it = (
            s for s in found.constraints if frame.state[s] != frame.previous_state.get(s)
        )
        if not {slot.name for slot in template.told}.issuperset(asked_of_it):
            yield "it does not tell what was asked of the row"
    if found.changed and not names_row:
        if found.specific or not (frame.requests or (asked and found.count > 1)):
            yield "it neither offers a row nor narrows the search"
    elif frame.requests and not any(slot.name in frame.requests for slot in template.told):
        yield "it answers nothing that was asked"
