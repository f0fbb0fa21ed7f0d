"""`experiments compare`, `report`, `audit` and `agreement`: what stored runs show, with no call to a judge."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge_pipeline.cli.options import GATE_NEEDS_BASELINE, RUN_HELP, AsJson, RunName, with_flags
from judge_pipeline.cli.output import opened_stores, print_json
from judge_pipeline.errors import ExitCode, UserError
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.settings import GateOptions, LabelOptions

if TYPE_CHECKING:
    from judge_pipeline.analysis.gate.verdict import Verdict
    from judge_pipeline.engine.evaluation import Evaluation
    from judge_pipeline.engine.stores import Stores
    from judge_pipeline.store.records import Run

ALL_BUT_PASS_MARK = GateOptions.model_fields.keys() - {"pass_mark"}


@with_flags(GateOptions)
def compare(
    given: dict[str, Any],
    baseline: Annotated[str, typer.Argument(metavar="BASELINE", help=f"{RUN_HELP} Or pinned.")],
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE", help=RUN_HELP)],
    as_json: AsJson = False,
) -> None:
    """Tell whether the candidate is worse than the baseline."""
    from judge_pipeline.reports.contents import judges
    from judge_pipeline.reports.publish import publish, verdict_document
    from judge_pipeline.reports.sections.comparison import brief_comparison_section
    from judge_pipeline.reports.sections.verdict import verdict_section

    with opened_stores() as stores:
        evaluation = _evaluate(stores, candidate, given)
        verdict, code = _ask(evaluation, baseline, given)
        publish(evaluation, verdict, None, given.get("junit"))
        judge = judges(evaluation.baseline(verdict), evaluation.run)
    assert verdict.comparison
    if as_json:
        print_json(verdict.comparison.model_dump() | verdict_document(verdict, code))
    else:
        show(brief_comparison_section(verdict, judge), verdict_section(verdict, bool(code)), tight=verdict.passed)
    raise typer.Exit(code)


@with_flags(GateOptions, LabelOptions)
def report(
    given: dict[str, Any],
    run: RunName,
    baseline: Annotated[str | None, typer.Option(metavar="RUN", help="Compare with this run, or pinned.")] = None,
    output: Annotated[str | None, typer.Option(metavar="FILE", help="A .md or .html file. Default: stdout.")] = None,
    include_text: Annotated[
        bool,
        typer.Option("--include-text", help="Add the graded text, if it was kept or the dataset files still hold it."),
    ] = False,
) -> None:
    """Write a report that can be shared. Without --baseline, it gives the run's own verdict."""
    from judge_pipeline.reports.publish import publish, report_of
    from judge_pipeline.reports.report import report_markdown

    with opened_stores() as stores:
        evaluation = _evaluate(stores, run, given)
        verdict, code = _ask(evaluation, baseline, given)
        try:
            _ = evaluation.audit
        except UserError as error:
            if "labels" in given:
                raise
            say(f"The report has no audit. {error}")
        publish(evaluation, verdict, output, given.get("junit"), include_text)
        if output:
            say(f"Wrote {output}")
        else:
            emit(report_markdown(report_of(evaluation, verdict), evaluation.store, include_text=include_text))
    raise typer.Exit(code)


@with_flags(LabelOptions, GateOptions, without=ALL_BUT_PASS_MARK)
def audit(
    given: dict[str, Any],
    run: RunName,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Tell whether the judge beats this run's, on the same labels.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the judge against people's labels."""
    from judge_pipeline.reports.sections.trust import audit_section

    with opened_stores() as stores:
        evaluation = _evaluate(stores, run, given)
        found = evaluation.audit_against(_find(stores, against, given)) if against else evaluation.audit
    if not found:
        raise UserError("There are no labels to audit against. Name their file with --labels.")
    print_json(found) if as_json else show(audit_section(found))


@with_flags(GateOptions, without=ALL_BUT_PASS_MARK)
def agreement(
    given: dict[str, Any],
    first: Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)],
    second: Annotated[str, typer.Argument(metavar="OTHER_RUN", help=RUN_HELP)],
    as_json: AsJson = False,
) -> None:
    """Measure how well two judges, or two runs of one, agree on the same rows."""
    from judge_pipeline.analysis.audit import between_runs
    from judge_pipeline.reports.sections.trust import agreement_section

    with opened_stores() as stores:
        one, other = (
            stores.main().frames.judged(_find(stores, each, given), "explanations") for each in (first, second)
        )
    found = between_runs.agreement(one, other)
    print_json(found) if as_json else show(agreement_section(found))


def _find(stores: "Stores", run: str, given: dict[str, Any]) -> "Run":
    """The stored run, under the pass mark that was typed, if one was."""
    found = stores.main().runs.find(run)
    if "pass_mark" not in given:
        return found
    mark = GateOptions.parse({"pass_mark": given["pass_mark"]}).pass_mark
    return replace(found, settings=found.settings.model_copy(update={"pass_mark": mark}))


def _evaluate(stores: "Stores", run: str, given: dict[str, Any]) -> "Evaluation":
    from judge_pipeline.engine.evaluation import Evaluation

    found = _find(stores, run, given)
    labelling = given if "labels" in given else dict(found.settings) | given
    labels = LabelOptions.parse({name: labelling.get(name) for name in LabelOptions.model_fields})
    return Evaluation(stores, found, labels)


def _ask(evaluation: "Evaluation", baseline: str | None, given: dict[str, Any]) -> tuple["Verdict", ExitCode]:
    """The run's own verdict unless another is asked for. A command that only reads fails only if it is told to."""
    options = GateOptions.parse({name: given.get(name) for name in GateOptions.model_fields})
    run, runs = evaluation.run, evaluation.stores.main().runs
    if baseline:
        verdict = evaluation.verdict_against(runs.find_baseline(baseline, run, [run.id]), options)
    else:
        verdict = evaluation.own_verdict()
        if options.policy != GateOptions().policy:
            verdict = evaluation.verdict_against(evaluation.baseline(verdict), options)
    if options.fail_on_regression and not (verdict.comparison or baseline):
        raise UserError(GATE_NEEDS_BASELINE)
    gating = options.fail_on_regression or options.min_score
    return verdict, verdict.exit_code(options.fail_on_regression) if gating else ExitCode.OK
