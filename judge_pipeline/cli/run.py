"""Judging a dataset in this process, and turning its end into words and an exit code."""

import contextlib
import shlex
import sys
from dataclasses import asdict, replace

from judge_pipeline.cli.output import print_json
from judge_pipeline.engine.dry_run import estimate
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import ExitCode, RunStopped
from judge_pipeline.files import without_credentials
from judge_pipeline.judges.model import MOCK
from judge_pipeline.reports.progress import progress_display
from judge_pipeline.reports.publish import result_sections, verdict_document
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.scorers.selection import model_for
from judge_pipeline.settings import Settings
from judge_pipeline.stages import Finished, prepared, run_here
from judge_pipeline.store.records import Run, Status


def judge(settings: Settings, arguments: list[str], as_json: bool, in_place_of: Run | None = None) -> ExitCode:
    resume = _how_to_resume(arguments)
    with contextlib.closing(Stores(lasting=model_for(settings)[0] != MOCK)) as stores:
        try:
            with progress_display() as show_progress, prepared(settings, stores) as launch:
                if in_place_of:
                    launch = replace(launch, run=replace(launch.run, launched_at=in_place_of.launched_at))
                with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
                    show(launch_section(launch))
                launch.dataset.require_valid()
                if settings.dry_run:
                    dry_run = estimate(launch, stores)
                    print_json(asdict(dry_run) | {"calls": 0}) if as_json else emit(str(dry_run))
                    return ExitCode.OK
                finished = run_here(launch, stores, show_progress)
        except KeyboardInterrupt:
            say(f"Interrupted. {resume}")
            return ExitCode.INTERRUPTED
        except RunStopped as error:
            raise RunStopped(f"{error}\n{resume}") from None
        _say_what_was_written(finished)
        code = _print_results(finished, as_json)
    run = finished.evaluation.run
    if run.status is Status.WAITING:
        resume = _how_to_resume(arguments, "To collect the batch")
    if run.shortfall:
        seen = sys.stdout.isatty() and not as_json  # the verdict has just given the cause
        say(resume if seen else f"{run.shortfall} {resume}")
    elif run.status is Status.STOPPED_EARLY:
        say(f"Stopped early. {_how_to_resume([each for each in arguments if each != '--early-stop'])}")
    return code


def _say_what_was_written(finished: Finished) -> None:
    settings = finished.evaluation.run.settings
    if settings.output and not finished.wrote_output:
        say(f"No row was judged, so {settings.output} is left as it was.")
    if paths := [path for path in (finished.wrote_output and settings.output, settings.report, settings.junit) if path]:
        say(f"Wrote {', '.join(paths)}")


def _print_results(finished: Finished, as_json: bool) -> ExitCode:
    evaluation, verdict, spent, _ = finished
    summary, audit = evaluation.summary, evaluation.audit
    code = verdict.exit_code(evaluation.run.settings.fail_on_regression)
    if as_json:
        totals = {"total_calls": summary.calls, "total_cost": summary.cost, "calls": spent.calls, "cost": spent.cost}
        parts = {"status": evaluation.run.status, "comparison": verdict.comparison, "audit": audit}
        print_json(summary.model_dump() | totals | parts | verdict_document(verdict, code))
    else:
        show(*result_sections(evaluation, verdict, spent), tight=verdict.passed and not audit)
    return code


def _how_to_resume(arguments: list[str], purpose: str = "Finished rows are kept. To judge the rest") -> str:
    shown = [without_credentials(argument) for argument in arguments if argument != "--resume"]
    again = " (with the URL's credentials)" if set(shown) - set(arguments) else ""
    return f"{purpose}{again}:\n  {shlex.join(['llm-judge', *shown, '--resume'])}"
