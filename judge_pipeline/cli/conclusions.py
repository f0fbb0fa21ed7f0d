"""`experiments compare`, `report`, `audit` and `agreement`: what stored runs show, with no call to a judge."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge_pipeline.cli.options import GATE_NEEDS_BASELINE, RUN_HELP, AsJson, RunName, with_flags
from judge_pipeline.cli.output import opened_stores, print_json
from judge_pipeline.errors import UserError
from judge_pipeline.reports.terminal import emit, say, show
from judge_pipeline.settings import GateOptions, LabelOptions

if TYPE_CHECKING:
    from judge_pipeline.engine.evaluation import Evaluation
    from judge_pipeline.engine.stores import Stores


@with_flags(GateOptions)
def compare(
    given: dict[str, Any],
    baseline: Annotated[str, typer.Argument(metavar="BASELINE", help=f"{RUN_HELP} Or pinned.")],
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE", help=RUN_HELP)],
    as_json: AsJson = False,
) -> None:
    """Tell whether the candidate is worse than the baseline."""
    from judge_pipeline.reports.publish import comparison_sections, publish

    with opened_stores() as stores:
        evaluation = _evaluate(stores, candidate, baseline, given)
        assert evaluation.comparison
        print_json(evaluation.comparison.to_json()) if as_json else show(*comparison_sections(evaluation))
        publish(evaluation)
    raise typer.Exit(evaluation.gate_code)


@with_flags(GateOptions, LabelOptions)
def report(
    given: dict[str, Any],
    run: RunName,
    baseline: Annotated[str | None, typer.Option(metavar="RUN", help="Compare with this run, or pinned.")] = None,
    output: Annotated[str | None, typer.Option(metavar="FILE", help="A .md or .html file. Default: stdout.")] = None,
    include_text: Annotated[
        bool, typer.Option("--include-text", help="Add tasks and outputs, if the dataset files still hold them.")
    ] = False,
) -> None:
    """Write a report that can be shared."""
    from judge_pipeline.reports.publish import publish, report_of
    from judge_pipeline.reports.report import report_markdown

    with opened_stores() as stores:
        evaluation = _evaluate(stores, run, baseline, given)
        try:
            _ = evaluation.audit
        except UserError as error:
            if "labels" in given:
                raise
            say(f"The report has no audit. {error}")
        publish(evaluation, output, include_text)
        if output:
            say(f"Wrote {output}")
        else:
            emit(report_markdown(report_of(evaluation), evaluation.store, include_text=include_text))
    raise typer.Exit(evaluation.gate_code)


@with_flags(LabelOptions)
def audit(given: dict[str, Any], run: RunName, as_json: AsJson = False) -> None:
    """Measure the judge against people's labels."""
    from judge_pipeline.reports.sections.trust import audit_section

    with opened_stores() as stores:
        found = _evaluate(stores, run, None, given).audit
    if not found:
        raise UserError("There are no labels to audit against. Name their file with --labels.")
    print_json(found) if as_json else show(audit_section(found))


def agreement(
    first: Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)],
    second: Annotated[str, typer.Argument(metavar="OTHER_RUN", help=RUN_HELP)],
    as_json: AsJson = False,
) -> None:
    """Measure how well two judges, or two runs of one, agree on the same rows."""
    from judge_pipeline.analysis.audit import between_runs
    from judge_pipeline.reports.sections.trust import agreement_section

    with opened_stores() as stores:
        store = stores.main()
        found = between_runs.agreement(*(store.frames.judged(store.runs.find(each)) for each in (first, second)))
    print_json(found) if as_json else show(agreement_section(found))


def _evaluate(stores: "Stores", run: str, baseline: str | None, given: dict[str, Any]) -> "Evaluation":
    from judge_pipeline.engine.evaluation import Evaluation

    gate = GateOptions.parse({name: given.get(name) for name in GateOptions.model_fields})
    if gate.fail_on_regression and not baseline:
        raise UserError(GATE_NEEDS_BASELINE)
    found = stores.main().runs.find(run)
    earlier = stores.main().runs.find_baseline(baseline, found.experiment, other_than=found.id) if baseline else None
    labelling = given if "labels" in given else dict(found.settings) | given
    labels = LabelOptions.parse({name: labelling.get(name) for name in LabelOptions.model_fields})
    return Evaluation(stores, found, earlier, gate, labels)
