"""Turns a run into a bundle."""

from pathlib import Path

from mossfw.runtime.indexes import index_files
from mossfw.runtime.stored import check_target
from mossfw.training import run


def export_bundle(source: Path, out: Path) -> dict[str, float]:
    """Returns what the check of the two back ends found: nothing, if the plan has no decoder."""
    stored = run.read_run(source)
    check_target(out, "bundle")
    files: dict[str, bytes] = {}
    report = dict(stored.manifest.report)
    if stored.manifest.plan.decoders:
        with run.seldom_collecting():
            from mossfw.export.network import export_network  # It imports torch.

            files, report["parity"] = export_network(source, stored)
        report["weights_sha256"] = stored.manifest.files[run.WEIGHTS]
    run.write_model(out, stored, files | index_files(stored), kind="bundle", report=report)
    return report.get("parity", {})
