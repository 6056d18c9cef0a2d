import hashlib
import json
import shutil
import subprocess
import sys

import onnx
import pytest

import mossfw
from mossfw.runtime.bot import DEMO_BUNDLE


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(DEMO_BUNDLE, tmp_path / "bundle")


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_the_packaged_demo_is_small_and_has_the_loop_in_each_decoder():
    assert sum(file.stat().st_size for file in DEMO_BUNDLE.iterdir()) < 3_000_000
    for name in ("nlu", "dst", "dpl", "nlg"):
        assert "Loop" in [
            node.op_type for node in onnx.load(DEMO_BUNDLE / f"{name}.onnx").graph.node
        ]


def test_a_bundle_holds_no_paths_of_the_machine_that_made_it():
    assert not [
        file.name for file in DEMO_BUNDLE.iterdir() if b"site-packages" in file.read_bytes()
    ]


def test_chatting_imports_no_training_library():
    code = "import sys, mossfw; mossfw.load().conversation().say('thai food'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"torch", "onnx", "sqlalchemy", "sacrebleu", "dateparser"} & set(loaded)


@pytest.mark.parametrize("name", sorted(file.name for file in DEMO_BUNDLE.iterdir()))
@pytest.mark.parametrize("damage", ["truncate", "remove"])
def test_a_damaged_bundle_is_refused_by_the_files_name(bundle, name, damage):
    file = bundle / name
    file.unlink() if damage == "remove" else file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(mossfw.ModelError, match=name):
        mossfw.load(bundle)


def test_a_newer_bundle_is_refused(bundle, cli):
    edit_manifest(bundle, lambda manifest: manifest.update(format=99))
    assert "format 99" in cli("chat", bundle, ok=False).stderr


def test_a_missing_plugin_is_named(bundle):
    edit_manifest(
        bundle, lambda manifest: manifest["plan"]["steps"][2].update(package="acme-rules")
    )
    with pytest.raises(mossfw.PluginError, match="acme-rules"):
        mossfw.load(bundle)


def test_tensors_outside_the_graph_are_refused(bundle, monkeypatch):
    file = bundle / "encoder.onnx"
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="outside.bin")
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    edit_manifest(bundle, lambda manifest: manifest["files"].update({file.name: digest}))
    monkeypatch.chdir(bundle)
    with pytest.raises(mossfw.ModelError, match=r"encoder\.onnx"):
        mossfw.load(bundle)
