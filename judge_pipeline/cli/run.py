"""Judging a dataset in this process, and turning its end into words and an exit code."""

import contextlib
import shlex
import sys
from dataclasses import asdict

from judge_pipeline.cli.output import print_json, progress_display
from judge_pipeline.engine.dry_run import estimate
from judge_pipeline.engine.stores import Stores
from judge_pipeline.errors import ExitCode, RunStopped
from judge_pipeline.files import without_credentials
from judge_pipeline.judges.model import MOCK
from judge_pipeline.judges.selection import choose_model
from judge_pipeline.reports.publish import result_sections
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.settings import Settings
from judge_pipeline.stages import Finished, prepared, run_here
from judge_pipeline.store.records import Status


def judge(settings: Settings, arguments: list[str], as_json: bool) -> ExitCode:
    resume = _how_to_resume(arguments)
    with contextlib.closing(Stores(lasting=choose_model(settings)[0] != MOCK)) as stores:
        try:
            with progress_display() as show_progress, prepared(settings, stores) as launch:
                with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
                    show(launch_section(launch))
                    emit("")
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
        _print_results(finished, as_json)
    run = finished.evaluation.run
    if settings.output and not finished.wrote_output:
        say(f"No row was judged, so {settings.output} is left as it was.")
    for path in filter(None, (finished.wrote_output and settings.output, settings.report, settings.junit)):
        say(f"Wrote {path}")
    if run.shortfall:
        say(f"{run.shortfall} {resume}")
    elif run.status is Status.STOPPED_EARLY:
        say(f"Stopped early. {_how_to_resume([each for each in arguments if each != '--early-stop'])}")
    return finished.evaluation.gate_code or (ExitCode.INCOMPLETE if run.shortfall else ExitCode.OK)


def _print_results(finished: Finished, as_json: bool) -> None:
    evaluation, spent = finished.evaluation, finished.usage
    summary, comparison, audit = evaluation.summary, evaluation.comparison, evaluation.audit
    if as_json:
        totals = {"total_calls": summary.calls, "total_cost": summary.cost, "calls": spent.calls, "cost": spent.cost}
        parts = {"comparison": comparison and comparison.to_json(), "audit": audit}
        print_json(summary.model_dump() | {"status": evaluation.run.status} | totals | parts)
        return
    show(*result_sections(evaluation))
    if spent.calls < summary.calls:
        say(f"This command made {spent.calls:,} of the run's {summary.calls:,} calls.")


def _how_to_resume(arguments: list[str]) -> str:
    shown = [without_credentials(argument) for argument in arguments if argument != "--resume"]
    again = " (with the URL's credentials)" if set(shown) - set(arguments) else ""
    return f"Finished rows are kept. To judge the rest{again}:\n  {shlex.join(['llm-judge', *shown, '--resume'])}"
