"""Running the Dagster job in this process, and turning its end into words and an exit code."""

import contextlib
import shlex
import sys
from dataclasses import asdict

from judge_pipeline.cli.output import opened_stores, print_json, progress_display
from judge_pipeline.defs.launcher import execute, prepared
from judge_pipeline.defs.session import Session
from judge_pipeline.engine.budget import Usage
from judge_pipeline.engine.dry_run import estimate
from judge_pipeline.engine.evaluation import Evaluation
from judge_pipeline.errors import ExitCode, RunStopped
from judge_pipeline.reports.publish import result_sections
from judge_pipeline.reports.sections.launch import launch_section
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import Status


def judge(settings: Settings, arguments: list[str], as_json: bool) -> ExitCode:
    resume = _how_to_resume(settings, arguments)
    with opened_stores() as stores:
        try:
            with progress_display() as show_progress:
                session = Session(stores, show_progress, in_ui=False)
                with prepared(settings, session) as launch:
                    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
                        show(launch_section(launch))
                        emit("")
                    launch.dataset.require_valid()
                    if settings.dry_run:
                        dry_run = estimate(launch, stores)
                        print_json(asdict(dry_run) | {"calls": 0}) if as_json else emit(str(dry_run))
                        return ExitCode.OK
                    failure = execute(launch, session)
        except KeyboardInterrupt:
            say(f"Interrupted. {resume}")
            return ExitCode.INTERRUPTED
        if error := session.error:
            raise (
                type(error)(f"{error}\n{resume}")
                if isinstance(error, RunStopped) or session.usage.input_tokens
                else error
            )
        if not (session.evaluated and session.finished):
            raise RunStopped(f"The run failed unexpectedly:\n{failure}\n{resume}")
        _print_results(session.evaluated, session.usage, as_json)
    run = session.evaluated.run
    for path in filter(None, (settings.output, settings.report, settings.junit)):
        say(f"Wrote {path}")
    if run.shortfall:
        say(f"{run.shortfall} {resume}")
    elif run.status is Status.STOPPED_EARLY:
        say(f"Stopped early. {_how_to_resume(settings, [each for each in arguments if each != '--early-stop'])}")
    return session.evaluated.gate_code or (ExitCode.INCOMPLETE if run.shortfall else ExitCode.OK)


def _print_results(evaluation: Evaluation, spent: Usage, as_json: bool) -> None:
    """`spent` is this command's share of the run's calls and cost."""
    summary, comparison, audit = evaluation.summary, evaluation.comparison, evaluation.audit
    if as_json:
        totals = {"total_calls": summary.calls, "total_cost": summary.cost, "calls": spent.calls, "cost": spent.cost}
        parts = {"comparison": comparison and comparison.to_json(), "audit": audit and audit.to_json()}
        print_json(summary.to_json() | {"status": evaluation.run.status} | totals | parts)
        return
    show(*result_sections(evaluation))
    if spent.calls < summary.calls:
        say(f"Resumed: this command made {spent.calls:,} of the run's {summary.calls:,} calls.")


def _how_to_resume(settings: Settings, arguments: list[str]) -> str:
    if not (settings.output or settings.experiment):
        return "Nothing was kept: with --output or --experiment, a run can be resumed."
    command = ["llm-judge", *(argument for argument in arguments if argument != "--resume"), "--resume"]
    return f"Finished rows are kept. To judge the rest:\n  {shlex.join(command)}"
