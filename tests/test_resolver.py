"""The registry and the resolver: what they refuse, and how they order what they accept."""

from importlib.metadata import EntryPoint
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mossfw import (
    Decoder,
    Domain,
    Encoder,
    Field,
    PlanError,
    PluginError,
    Rule,
    TableSpec,
    hookimpl,
)
from mossfw.builtin import modules as builtin
from mossfw.pipeline.registry import Registry
from mossfw.pipeline.resolver import PAPER_MODULES, resolve

SHOP = Domain("shop", tables=(TableSpec("things"),))
LAST = ["fixed-acts", "grounding"]


def registry_with(*modules):
    registry = Registry()
    registry.add(builtin, "mossfw")
    registry.add(SimpleNamespace(mossfw_modules=hookimpl(lambda: list(modules))), "extra")
    return registry


def steps(names, *modules, domain=SHOP):
    return {step.name: step for step in resolve(names, domain, registry_with(*modules)).steps}


def test_the_default_graph_follows_the_domain():
    assert list(steps(PAPER_MODULES)) == ["nlu", "dst", "lookup", "dpl", "nlg", *LAST]
    without_table = steps(PAPER_MODULES, domain=Domain("talk"))
    assert list(without_table) == ["nlu", "dst", "dpl", "nlg", *LAST]
    assert without_table["dpl"].conditioned_on == ()


def test_inputs_fall_back_when_a_module_is_left_out():
    tscp, whole = steps(["dst", "nlg"]), steps(PAPER_MODULES)
    assert (tscp["dst"].starts_from, tscp["nlg"].starts_from) == ("encoder", "state")
    assert (whole["dst"].starts_from, whole["nlg"].starts_from) == ("user_act", "system_act")


def test_a_chosen_module_displaces_an_automatic_rule():
    own = Rule("search", Field("matches", "count"), ("state",), lambda frame: 1)
    assert list(steps(["dst", "search", "nlg"], own)) == ["dst", "search", "nlg", *LAST]


@pytest.mark.parametrize(
    ("names", "modules", "message"),
    [
        ("dst nlgg", [], "Unknown module 'nlgg'. Installed: .*dst, .*nlg"),
        ("dst nlg dst", [], "'dst' is listed twice"),
        ("nlu nlg", [], "'nlg' needs 'system_act' or 'state'.* Add one of: .*dpl, dst"),
        ("dst nlg a", [Decoder("a", Field("x"), ("y",))], "'a' needs 'y'.* No installed module"),
        ("nlu dst dpl", [], "No module writes the response. Add one of: nlg, templates"),
        ("dst nlg a", [Decoder("a", Field("state"))], "Both 'dst' and 'a' write 'state'"),
        (
            "dst nlg a",
            [Decoder("a", Field("x"), ("state",), attended_by=("state",))],
            "cycle: (a -> dst -> a|dst -> a -> dst)",
        ),
        ("dst nlg", [Decoder("dst", Field("x"))], "'dst' is declared twice, by mossfw and extra"),
        ("dst nlg a", [Decoder("a", Field("text"))], "'a' writes 'text', a reserved name"),
        ("dst nlg a", [Decoder("a", Field("x", "lable"))], "codec 'lable'. Choose: .*label"),
        ("dst nlg a", [Decoder("a", Field("x"), ())], "'a' attends to nothing"),
        ("dst nlg ../a", [Decoder("../a", Field("x"))], "'../a' cannot name a module"),
        ("dst nlg a", [Decoder("a", Field("x:y"))], "'x:y' cannot name a field"),
        ("dst nlg a b", [Encoder("a", object), Encoder("b", object)], "one of the encoders a, b"),
    ],
)
def test_errors_name_the_culprit_and_the_choices(names, modules, message):
    with pytest.raises((PlanError, PluginError), match=message):
        steps(names.split(), *modules)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_dependency", "No module named 'no_such_dependency'"),
        ("raise SystemExit('no licence')", "SystemExit: no licence"),
        ("@hookimpl\ndef mossfw_module(): return []", "unknown hook 'mossfw_module'"),
        ("@hookimpl\ndef mossfw_metrics(domain): return []", "domain"),
        ("@hookimpl\ndef mossfw_metrics(): return ['bleu']", "returned 'bleu', not a metric"),
        ("@hookimpl\ndef mossfw_readers(): return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_faulty_plugin_is_reported_and_spares_the_others(tmp_path, monkeypatch, source, message):
    sound_part = "@hookimpl\ndef mossfw_modules(): return [Decoder('half', Field('half'))]"
    name = tmp_path.name
    (tmp_path / f"{name}.py").write_text(f"from mossfw import *\n{sound_part}\n{source}\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry = Registry()
    targets = {"faulty": name, "modules": builtin.__name__}
    registry.load(EntryPoint(point, target, "mossfw") for point, target in targets.items())
    (failure,) = registry.failures
    assert "'faulty'" in failure
    assert message in failure
    assert len(resolve(PAPER_MODULES, SHOP, registry).decoders) == 4
    with pytest.raises(PluginError, match=r"Unknown module 'half'.*'faulty'.* failed to load"):
        resolve(["half", *PAPER_MODULES], SHOP, registry)


@st.composite
def graphs(draw):
    """What each module reads, by its field. Some hold cycles, and some read what no one writes."""
    fields = ["response", *"abcde"[: draw(st.integers(0, 5))]]
    graph = {}
    for place, name in enumerate(fields):
        options = draw(st.sampled_from([fields[place + 1 :]] * 6 + [fields, [*fields, "ghost"]]))
        graph[name] = draw(st.sets(st.sampled_from(options), max_size=3)) if options else set()
    return graph


def can_run(graph):
    done = set()
    while ready := {name for name, reads in graph.items() if reads <= done} - done:
        done |= ready
    return done == graph.keys()


@given(graphs(), st.sets(st.sampled_from("abcde")), st.randoms(use_true_random=False))
def test_any_graph_is_ordered_or_refused_whatever_the_listing(graph, rules, rng):
    registry = registry_with(
        *(
            Rule(f"m-{name}", Field(name), tuple(sorted(reads)), lambda frame: "x")
            if name in rules
            else Decoder(f"m-{name}", Field(name), ("utterance", *sorted(reads)))
            for name, reads in graph.items()
        )
    )
    names, domain = [f"m-{name}" for name in graph], Domain("talk")
    if not can_run(graph):
        with pytest.raises(PlanError, match=r"cycle: m-|needs 'ghost'"):
            resolve(names, domain, registry)
        return
    plan = resolve(names, domain, registry)
    order = [step.writes for step in plan.steps]
    assert (sorted(order[:-2]), order[-2:]) == (sorted(graph), ["fixed_act", "text"])
    order = order[:-2]
    assert all(graph[name] <= set(order[:place]) for place, name in enumerate(order))
    assert resolve(rng.sample(names, len(names)), domain, registry) == plan
