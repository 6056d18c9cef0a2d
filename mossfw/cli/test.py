from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mossfw.cli.models import MODEL_HELP, Tables, check_outputs, choose_model, load_without_actions
from mossfw.cli.terminal import say
from mossfw.errors import MossError


def command(
    files: Annotated[
        list[Path],
        Argument(help="Conversations in TOML, or labelled dialogs and corrections in JSON Lines."),
    ],
    model: Annotated[Path | None, Option(help=MODEL_HELP)] = None,
    junit: Annotated[Path | None, Option(help="Write the results as JUnit XML.")] = None,
    tables: Tables = None,
) -> None:
    """Check that a bot answers as expected. No action runs. Exits with 1 on any difference."""
    from mossfw.evaluation.junit import junit_xml
    from mossfw.evaluation.suites import run_files
    from mossfw.files import write_text

    path, results = choose_model(model), []
    check_outputs({"--junit": junit}, [path, *files], tables)
    try:
        for result in run_files(files, load_without_actions(path, tables)):
            results.append(result)
            for failure in result.failures:
                say(f"FAILED {failure}\n")
    except MossError as error:
        if junit:  # Or CI would show the last run's results.
            write_text(junit, junit_xml(results, str(error)))
        raise
    if junit:
        write_text(junit, junit_xml(results))
    failed = sum(bool(result.failures) for result in results)
    skipped = sum(result.skipped and not result.failures for result in results)
    unlabelled = f", {skipped:,} skipped for want of labels" if skipped else ""
    say(f"{len(results) - failed - skipped:,} passed, {failed:,} failed{unlabelled}.")
    raise Exit(1 if failed else 0)
