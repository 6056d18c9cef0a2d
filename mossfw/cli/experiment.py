from pathlib import Path
from typing import Annotated

from typer import Option

from mossfw.cli.terminal import note, say


def command(
    domain: Annotated[str | None, Option(help="A domain's name or folder.")] = None,
    data: Annotated[Path | None, Option(help="The dialogs, with dev and test splits.")] = None,
    studies: Annotated[
        str,
        Option(help="With commas: headline, table1, figure2, table4, figure3, partial, ablations."),
    ] = "table1,figure2",
    seeds: Annotated[int, Option(min=1, help="Seeds for headline and table1.")] = 3,
    out: Annotated[Path | None, Option(help="Default: experiments/DOMAIN.")] = None,
    jobs: Annotated[int, Option(help="Runs at a time; -1 is one for each core.")] = -1,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting for every run, as NAME=VALUE.")
    ] = None,
) -> None:
    """Run the paper's experiments on a corpus. A stopped grid resumes where it was."""
    from mossfw.authoring.sources import find_corpus
    from mossfw.experiment.grid import run_grid
    from mossfw.experiment.results import METRICS, plot, table
    from mossfw.experiment.studies import CURVES, study
    from mossfw.files import write_text

    chosen = {
        name: study(name, seeds, settings or ()) for name in studies.replace(" ", "").split(",")
    }
    corpus = find_corpus(domain, data)
    out = out or Path("experiments") / Path(corpus.name).name
    cells = [cell for rows in chosen.values() for cells in rows.values() for cell in cells]
    results = run_grid({"": (corpus, cells)}, out, jobs, note)[""]
    changed = ", ".join(settings or ()) or "none"
    method = f"Test split (ablations: dev). A figure with ± is of {seeds} seeds, any other of one."
    sections = [f"{method} Settings changed: {changed}.\n"]
    for name, rows in chosen.items():
        if name in CURVES:
            plot(rows, results, METRICS[name], out / f"{name}.png")
            sections.append(f"## {name}\n\n![{name}]({name}.png)\n")
        else:
            title = "Taken away" if name == "ablations" else "Model"
            sections.append(f"## {name}\n\n{table(rows, results, METRICS[name], title)}\n")
    write_text(out / "results.md", "\n".join(sections))
    say("\n".join(sections))
    note(f"Wrote {out / 'results.md'}.")
