"""`benchwarden replay`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from benchwarden.cli import options
from benchwarden.errors import UserError
from benchwarden.result.state import State
from benchwarden.words import listing, printable


@options.with_run_options(
    out=options.REPLAY,
    without=["samples", "id", "rev", "max_wait", "low_priority", "untrusted", "settings"],
)
def replay(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT", help="A test's result folder.")
    ] = options.RESULTS,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Run only the sample that had this seed.")
    ] = None,
    base: Annotated[
        bool, typer.Option("--base", help="Run that seed on the base of a comparison.")
    ] = False,
    *,
    shared: options.RunOptions,
) -> None:
    """Run a test again with its captured commit, files and seeds, and say what differs."""
    from benchwarden.cli.display import Display
    from benchwarden.pipeline.output.result_folder import folder_for
    from benchwarden.pipeline.replay.differences import differences, from_the_other_side
    from benchwarden.pipeline.replay.rerun import Replay
    from benchwarden.pipeline.run_tests import run_tests
    from benchwarden.pipeline.runs.folder import run_id
    from benchwarden.pipeline.runs.planned_run import state_folder
    from benchwarden.result.store import read_results
    from benchwarden.result.versions import of_base

    folder, out = _test_folder(result), shared.out
    out = options.BASE_REPLAY if base and out == options.REPLAY else out
    [original] = read_results(folder)
    project = options.open_project(None)
    stored = state_folder(project, shared.platform, shared.state, not original.run.trusted)
    again = Replay(folder, original, seed, project.root, stored, base)
    new = (out / original.test).resolve()
    if folder.is_relative_to(new) or not new.is_relative_to(out.resolve()):
        raise UserError("the replay would overwrite other files. Use another --out.", new)
    recorded = of_base(original.environment) if base else original.environment
    settings = replace(
        shared.run_settings(),
        out=out,
        id=run_id(None),
        debug=original.run.debug,
        samples=original.run.samples,
        targets=original.run.targets,
        seed=original.run.seed if seed is None else seed,
        revision=again.revision(),
        patch=again.patch(),
        untrusted=not original.run.trusted,
        recorded_packages=recorded.packages,
        recorded_image=recorded.image,
    )
    scratch = stored / "runs" / str(settings.id) / "captured"
    with Display() as display:
        [ran] = run_tests(
            project, lambda p, s: again.choose(p, s, scratch), settings, display, again.plan
        )
        out = folder_for(out, [ran])
        display.close_run([ran], out / "index.html")
    if ran.state is not State.CANCELLED:
        found = list(differences(folder, out / ran.test, whole=seed is None, on_base=base))
        print(printable("\n  ".join(["What differs:", *found]) if found else "Nothing differs."))
        if seed is not None and original.comparison:
            print(printable(from_the_other_side(folder, out / ran.test, base)))
    raise typer.Exit(ran.state.exit_code)


def _test_folder(given: Path) -> Path:
    from benchwarden.result.store import read_results, result_files

    if len(results := read_results(given)) > 1:
        names = listing(each.test for each in results)
        raise UserError(f"this holds several tests: {names}. Name the folder of one.", given)
    return (given if given.is_file() else next(result_files(given))).resolve().parent
