import hashlib
import json
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mossfw

DECODERS = ["nlu", "dst", "dpl", "nlg"]


@pytest.fixture
def bundle(neural, tmp_path):
    return shutil.copytree(neural, tmp_path / "bundle")


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_a_bundle_of_the_demo_is_small(either):
    assert sum(file.stat().st_size for file in either.iterdir()) < 3_000_000


@pytest.mark.parametrize("name", DECODERS)
def test_the_loop_is_in_each_decoder(neural, name):
    assert "Loop" in [node.op_type for node in onnx.load(neural / f"{name}.onnx").graph.node]


def test_a_bundle_holds_no_paths_of_the_machine_that_made_it(either):
    assert not [file.name for file in either.iterdir() if b"site-packages" in file.read_bytes()]


def test_chatting_imports_no_training_library(either):
    code = "import sys, mossfw; mossfw.load(sys.argv[1]).conversation().say('thai food')"
    command = [sys.executable, "-c", f"{code}; print(*sys.modules)", either]
    loaded = subprocess.check_output(command, text=True).split()
    assert "mossfw" in loaded
    assert not {"torch", "onnx", "sqlalchemy", "sacrebleu", "dateparser"} & set(loaded)


@pytest.mark.parametrize("damage", ["truncate", "remove"])
def test_a_damaged_bundle_is_refused_by_the_files_name(either, tmp_path, damage):
    for file in list(shutil.copytree(either, tmp_path / "bundle").iterdir()):
        whole = file.read_bytes()
        file.unlink() if damage == "remove" else file.write_bytes(whole[:-9])
        with pytest.raises(mossfw.ModelError, match=file.name):
            mossfw.load(file.parent)
        file.write_bytes(whole)


def test_a_newer_bundle_is_refused(bundle, cli):
    edit_manifest(bundle, lambda manifest: manifest.update(format=99))
    assert "format 99" in cli("chat", bundle, ok=False).stderr


def test_a_missing_plugin_is_named(bundle):
    edit_manifest(
        bundle, lambda manifest: manifest["plan"]["steps"][2].update(package="acme-rules")
    )
    with pytest.raises(mossfw.PluginError, match="acme-rules"):
        mossfw.load(bundle)


@pytest.mark.parametrize("name", ["encoder.onnx", "stage.1.onnx"])
def test_tensors_outside_the_bundle_are_refused(bundle, monkeypatch, name):
    file = bundle / name
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="outside.bin")
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    edit_manifest(bundle, lambda manifest: manifest["files"].update({file.name: digest}))
    monkeypatch.chdir(bundle)
    with pytest.raises(mossfw.ModelError, match=r"stage\.1\.onnx"):
        mossfw.load(bundle)


@pytest.mark.parametrize("name", ["encoder", *DECODERS, "stage.1", "stage.2"])
def test_each_graph_is_valid_onnx_that_opens_without_mossfw(neural, name):
    onnx.checker.check_model(graph := neural / f"{name}.onnx")
    assert onnxruntime.InferenceSession(graph).get_outputs()


def test_the_formats_example_runs_on_onnxruntime_alone(neural, capsys, monkeypatch):
    page = (Path(__file__).parent.parent / "exports" / "README.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.S)
    monkeypatch.chdir(neural)
    exec(code, {})
    assert capsys.readouterr().out == "<start> <inform> [food] thai\n" * 2


def test_a_loaded_bot_outlives_its_folder(either, tmp_path):
    bot = mossfw.load(bundle := shutil.copytree(either, tmp_path / "bundle"))
    shutil.rmtree(bundle)
    assert bot.conversation(trace=True).say("thai food").state == {"food": "Thai"}


@pytest.mark.parametrize("module", DECODERS)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(draft=st.lists(st.integers(-2, 200).filter(lambda id: id != 3), max_size=12), data=st.data())
def test_a_graph_decodes_as_it_would_a_token_at_a_time_whatever_the_draft(
    neural, module, draft, data
):
    session = decoder_session(neural / f"{module}.onnx")
    size = session.get_inputs()[2].shape[0]
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    context = {
        "memory": rng.normal(size=(9, size)).astype(np.float32),
        "source": rng.integers(4, 200, 9),
        "start": rng.normal(size=size).astype(np.float32),
        "condition": np.array([1]),
    }

    def run(draft, forced):
        return session.run(None, context | {"draft": np.array(draft), "forced": np.array([forced])})

    tokens, hidden, probabilities = run([2, *draft], False)
    assert tokens.tolist() == run([2], False)[0].tolist()
    # Forced to each prefix, it makes one pass and no round, and must reach the same state.
    for length in range(1, len(tokens) + 1):
        _, states, shares = run(tokens[:length], True)
        np.testing.assert_allclose(states[-1], hidden[length - 1], atol=1e-4)
        np.testing.assert_allclose(shares[-1], probabilities[length - 1], atol=1e-4)


@cache
def decoder_session(graph):
    return onnxruntime.InferenceSession(graph)


def test_a_clone_that_converts_line_endings_has_a_whole_bundle(require, either, tmp_path):
    require(shutil.which("git"), "install git")
    shutil.copytree(either, tmp_path / "origin" / "bundle")
    git = ["git", "-c", "core.autocrlf=true", "-C", tmp_path / "origin"]
    for command in (["init"], ["add", "."], ["checkout-index", "-a", f"--prefix={tmp_path}/"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    assert b"\r\n" in (tmp_path / "bundle" / "domain.json").read_bytes()
    turn = mossfw.load(tmp_path / "bundle").conversation().say("thai food")
    assert turn.state == {"food": "Thai"}


def test_a_pipe_in_a_code_page_gets_utf8(tmp_path, cli):
    (tmp_path / "towns.csv").write_text("name,Łódź\nA,x\nB,y\nC,x\n", encoding="utf-8")
    windows = {"PYTHONIOENCODING": "cp1252"}
    assert "Łódź" in cli("init", "t", "--table", "towns.csv", cwd=tmp_path, env=windows).stdout
    assert "Łódź" in cli("chat", "Łódź", cwd=tmp_path, env=windows, ok=False).stderr
