"""The paper's four decoders, and the rules that query, act, decide, word and ground."""

from mossfw import (
    Decoder,
    Field,
    Rule,
    advance_action,
    answer,
    answer_aside,
    answer_the_rest,
    choose_act,
    fix_act,
    ground,
    hookimpl,
    link,
    look_up,
    small_talk,
    track,
    word_act,
)

_CONTEXT = ("previous_response", "utterance")
_ANSWERED = ("user_act?", "state?", "matches?", "action?", "aside?")


@hookimpl
def mossfw_modules() -> list[Decoder | Rule]:
    return [
        Decoder("nlu", Field("user_act", "acts"), attends=("summary", *_CONTEXT)),
        Decoder(
            "dst",
            Field("state", "state", carried=True),
            attends=("summary", *_CONTEXT, "user_act?"),
            starts_from="user_act|encoder",
        ),
        Decoder("span", Field("state", "span", carried=True)),
        Rule("linker", Field("user_act", "acts"), reads=(), run=link),
        Rule("small-talk", Field("user_act", "acts"), reads=(), run=small_talk),
        Rule("tracker", Field("state", "state", carried=True), reads=("user_act",), run=track),
        Rule("asides", Field("aside"), reads=("user_act?", "state?"), run=answer_aside),
        Rule(
            "lookup",
            Field("matches", "count"),
            reads=("state", "user_act?", "aside?"),
            run=look_up,
            added_when=lambda domain: bool(domain.tables),
        ),
        Rule(
            "actions",
            Field("action"),
            reads=("state", "user_act?", "matches?", "aside?"),
            run=advance_action,
            added_when=lambda domain: bool(domain.actions),
        ),
        Rule("answers", Field("answer"), reads=_ANSWERED, run=answer),
        Rule("other-answers", Field("answer"), reads=_ANSWERED, run=answer_the_rest),
        Rule(
            "fixed-acts",
            Field("fixed_act", "acts"),
            reads=("state?", "user_act?", "matches?", "action?", "aside?", "answer?"),
            run=fix_act,
            added_when=lambda domain: True,
        ),
        Rule(
            "rule-policy",
            Field("system_act", "acts", carried=True),
            reads=("state", "user_act?", "matches?", "fixed_act"),
            run=choose_act,
        ),
        Rule("templates", Field("response", "words"), reads=("system_act",), run=word_act),
        Rule(
            "grounding",
            Field("text"),
            reads=("response", "system_act?", "fixed_act"),
            run=ground,
            added_when=lambda domain: True,
        ),
        Decoder(
            "dpl",
            Field("system_act", "acts", carried=True),
            attends=(*_CONTEXT, "state"),
            starts_from="state",
            conditioned_on=("matches?",),
        ),
        Decoder(
            "nlg",
            Field("response", "words"),
            attends=(*_CONTEXT, "system_act|state"),
            starts_from="system_act|state",
            conditioned_on=("matches?",),
        ),
    ]
