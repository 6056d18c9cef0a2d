"""`mossfw plugins`, and plugins as packages: broken ones, clashing ones, and own networks."""

import json
import re
from datetime import date, time
from pathlib import Path

import onnx
import pytest
from attrs import evolve
from safetensors import safe_open

import mossfw
from mossfw.pipeline.registry import installed
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.runtime.stored import read_stored, writing
from mossfw.testing import ConformanceError, chat_without, check_module, check_package

GUIDE = Path(__file__).parent.parent / "docs" / "networks.md"
HOOK = "from mossfw import *\n@hookimpl\ndef mossfw_modules(): return [Decoder({!r}, Field('x'))]\n"


def test_lists_packages_and_the_graph_without_the_extras(cli):
    done = cli("plugins", env={"PYTHONPROFILEIMPORTTIME": "1", "COLUMNS": "200"})
    assert re.search(r"module +mossfw +nlu, dst, .*nlg", done.stdout)
    assert re.search(r"lookup +rule +state, user_act +matches", done.stdout)
    assert re.search(r"tracker +rule +user_act +state, carried", done.stdout)
    neural = cli("plugins", "--plugins", "nlu,dst,dpl,nlg", env={"COLUMNS": "200"})
    assert re.search(r"dst +decoder .* state, carried\s+starts from user_act", neural.stdout)
    assert re.search(r"rule-policy +rule .* system_act, carried\s+templates +rule", done.stdout)
    assert "Problems" not in done.stdout
    assert not re.search(r"\| +(torch|jinja2|tomlkit|sacrebleu|pooch|fastapi)$", done.stderr, re.M)


def test_resolves_the_chosen_modules_on_a_domain_folder(cli, tmp_path):
    (tmp_path / "hats.csv").write_text("name,colour\nFedora,grey\nBeret,red\nBowler,grey\n")
    cli("init", "hats", "--table", "hats.csv", cwd=tmp_path)
    listing = cli("plugins", "--plugins", "dst,nlg", "--domain", "hats", cwd=tmp_path).stdout
    graph = listing.partition("Graph of dst,nlg on the domain hats")[2]
    modules = re.findall(r"^(\S+) +(?:decoder|rule)", graph, re.M)
    assert modules == ["dst", "lookup", "nlg", "fixed-acts", "grounding"]


def test_reports_broken_and_clashing_plugins(cli, install):
    install("shattered", {"__init__.py": "import no_such_dependency"})
    install("copycat", {"__init__.py": HOOK.format("dpl")})
    listing = cli("plugins", "--plugins", "dst,nlg").stdout
    assert "package shattered failed to load: ModuleNotFoundError" in listing
    assert re.search(
        r"module 'dpl' is declared twice, by (copycat and mossfw|mossfw and c)", listing
    )
    assert "Graph of dst,nlg" in listing
    assert "'dpl' is declared twice" in cli("plugins", "--plugins", "dst,dpl,nlg", ok=False).stderr


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("absent", None, "is not installed"),
        ("cracked", "raise OSError('no')", "failed to load"),
        ("hollow", "def mossfw_modules(): return []", "declares nothing"),
        ("twin", HOOK.format("nlu"), "declared twice"),
        ("heavy", "import torch\n" + HOOK.format("heavy"), "imports torch"),
    ],
    ids=["absent", "cracked", "hollow", "twin", "heavy"],
)
def test_the_package_check_can_fail(install, name, source, message):
    if source:
        install(name, {"__init__.py": source})
    with pytest.raises(ConformanceError, match=message):
        check_package(name)


def test_the_guides_own_encoder_and_decoder_train_export_and_chat(cli, install, tmp_path):
    blocks = re.findall(r"```python\n# mossfw_conv/(\S+)\n(.*?)```", GUIDE.read_text(), re.S)
    install("mossfw_conv", dict(blocks))
    check_package("mossfw_conv")
    for name in ("conv", "gated-nlg"):
        check_module(installed().get("module", name))
    settings = ("--set", "epochs=3", "--set", "self_play_turns=1500")
    cli("train", "--plugins", "conv,dst,gated-nlg", *settings, cwd=tmp_path)
    cli("export", "onnx", cwd=tmp_path)
    with safe_open(tmp_path / "runs/demo/weights.safetensors", "numpy") as weights:
        names = weights.keys()
        (gate,) = (name for name in names if "gated-nlg" in name and name.endswith(".gate.bias"))
        assert weights.get_tensor(gate).any(), "the gate starts at zero, and training moves it"
    bundle = tmp_path / "exports/demo"
    operators = {node.op_type for node in onnx.load(bundle / "encoder.onnx").graph.node}
    assert "Conv" in operators
    assert "GRU" not in operators
    assert "mossfw_conv" not in json.loads((bundle / "manifest.json").read_text())["requires"]
    (turn,) = chat_without("mossfw_conv", bundle, ["I want italian food"])
    assert turn["state"] == {"food": "Italian"}
    assert turn["text"]


ODD_WIRING = """
from mossfw import Decoder, Field, Rule, hookimpl

def spot(frame):
    named = (m for m in frame.mentions if m.value)
    return [{"intent": "inform", "slot": m.slots[0], "value": m.value} for m in named]

@hookimpl
def mossfw_modules():
    return [
        Rule("spotter", Field("user_act", "acts"), (), spot),
        Decoder("size", Field("size"), ("summary", "utterance"), derive=lambda t: len(t.user) > 30),
        Decoder("echo", Field("echo"), ("size",), "size", ("size",), derive=lambda t: "x"),
    ]
"""


def test_a_rule_before_the_encoder_and_a_condition_within_a_stage_export(cli, install, tmp_path):
    install("odd", {"__init__.py": ODD_WIRING})
    settings = ("--set", "epochs=2", "--set", "self_play_turns=800")
    cli("train", "--plugins", "spotter,size,echo,dst,nlg", *settings, cwd=tmp_path)
    cli("export", "onnx", cwd=tmp_path)
    assert (tmp_path / "exports/demo/stage.3.onnx").exists()
    said = "italian food\nsomewhere in the north of the town, please\nthe phone number?\n"
    run, bundle = (
        [json.loads(line) | {"confidence": 0} for line in done.stdout.splitlines()]
        for done in (
            cli("chat", model, "--json", cwd=tmp_path, stdin=said)
            for model in ("runs/demo", "exports/demo")
        )
    )
    assert len(run) == 3
    assert bundle == run


BOOKING = """from mossfw import *
@hookimpl
def mossfw_actions(): return [Action('book_table', lambda **slots: 'really booked')]
"""


def test_the_demos_action_serves_only_the_demo(install, cli, tmp_path, caplog):
    """Not a user's folder of the same name, nor a bundle that format 1 bound to it."""
    (tmp_path / "restaurants.csv").write_text("name,food\nLuigi,pizza\nWok,rice\nRoma,pizza\n")
    cli("init", "demo", "--table", "restaurants.csv", cwd=tmp_path)
    with (tmp_path / "demo" / "domain.toml").open("a") as settings:
        settings.write('\n[actions.book_table]\nslots = ["name"]\n')
    assert "no installed plugin has" in cli("check", "demo", cwd=tmp_path).stderr

    stored = read_stored(DEMO_BUNDLE)
    rows = {name: [row | {"name": "Luigi"} for row in held] for name, held in stored.rows.items()}
    wrong = evolve(stored, rows=rows, manifest=evolve(stored.manifest, format=1))
    with writing(tmp_path / "wrong", wrong):
        pass
    slots = {"name": "Luigi", "people": 2, "date": date.max, "time": time(19)}
    assert "no code" in mossfw.load(tmp_path / "wrong").perform("book_table", slots)["error"]
    assert "has no code" in caplog.text

    install("bookings", {"__init__.py": BOOKING})
    assert "no installed plugin has" not in cli("check", "demo", cwd=tmp_path).stderr
    assert mossfw.load(tmp_path / "wrong").perform("book_table", slots)["result"] == "really booked"
    assert "reference" in mossfw.load().perform("book_table", slots)["result"]


def test_every_public_name_is_documented():
    manual = " ".join(page.read_text() for page in GUIDE.parent.glob("*.md"))
    assert "Rule" in mossfw.__all__
    assert [n for n in mossfw.__all__ if not re.search(rf"`(mossfw\.|@)?{n}\b", manual)] == []
