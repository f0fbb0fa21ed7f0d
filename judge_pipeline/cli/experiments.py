"""`experiments`: finding, exporting and managing stored runs."""

from collections import defaultdict
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any

import typer

from judge_pipeline.cli import conclusions, judging
from judge_pipeline.cli.batches import collect_before_deleting
from judge_pipeline.cli.options import AsJson, RunName
from judge_pipeline.cli.output import opened_stores, print_json
from judge_pipeline.cli.topics import HelpByTopic
from judge_pipeline.files import check_apart
from judge_pipeline.reports import terminal
from judge_pipeline.reports.sections.blocks import Section, Table, Text
from judge_pipeline.reports.sections.wording import number
from judge_pipeline.reports.terminal import say

if TYPE_CHECKING:
    from judge_pipeline.store.records import Run

app = typer.Typer(no_args_is_help=True, help="Look at stored runs, compare them and audit their judge.")


@app.command("list")
def list_experiments(as_json: AsJson = False) -> None:
    """List the experiments."""
    with opened_stores() as stores:
        pinned, grouped = stores.main().runs.pinned_ids(), defaultdict(list)
        for run in stores.main().runs.all():
            grouped[run.experiment].append(run.id)
    found = [
        {"experiment": name, "runs": len(ids), "latest": ids[-1], "pinned": next(iter(pinned.intersection(ids)), None)}
        for name, ids in grouped.items()
    ]
    rows = [[str(value or "") for value in each.values()] for each in found]
    print_json(found) if as_json else _show_table(["experiment", "runs", "latest", "pinned"], rows)


@app.command()
def runs(
    experiment: Annotated[str | None, typer.Option(metavar="NAME", help="Only this experiment's.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the runs, oldest first. The score is the mean; for pairs, side A's win rate."""
    with opened_stores() as stores:
        found, pinned = stores.main().runs.all(experiment), stores.main().runs.pinned_ids()
    if as_json:
        print_json([_document(run) | {"pinned": run.id in pinned} for run in found])
        return
    rows = [
        [
            run.id,
            run.full_name,
            ", ".join(
                [
                    run.status.spoken,
                    *["regressed"] * run.regressed,
                    *["accepted"] * run.waived,
                    *["pinned"] * (run.id in pinned),
                ]
            ),
            f"{run.ok:,}/{run.rows:,}",
            number(run.score),
            f"{run.created_at:%Y-%m-%d %H:%M}",
            run.judge.label,
        ]
        for run in found
    ]
    _show_table(["run", "name", "status", "judged", "score", "created (UTC)", "judge"], rows)


@app.command()
def show(run: RunName, as_json: AsJson = False) -> None:
    """Show a run's results, and how it was judged."""
    from judge_pipeline.engine.evaluation import Evaluation
    from judge_pipeline.reports.sections.setup import reproducibility_section, run_section
    from judge_pipeline.reports.sections.summary import summary_section
    from judge_pipeline.reports.sections.verdict import verdict_section

    with opened_stores() as stores:
        found = stores.main().runs.find(run)
        evaluation = Evaluation(stores, found)
        summary, verdict = evaluation.summary, evaluation.own_verdict() if found.verdict else None
    if as_json:
        print_json(_document(found) | summary.model_dump())
    else:
        ending = [verdict_section(verdict, enforced=True)] if verdict else []
        terminal.show(run_section(found), summary_section(found, summary), reproducibility_section(found), *ending)


@app.command()
def export(
    run: RunName, output: Annotated[str, typer.Option(metavar="FILE", help="A .csv, .json or .jsonl file.")]
) -> None:
    """Write a run's result file."""
    from judge_pipeline.reports.results import write_results

    with opened_stores() as stores:
        found = stores.main().runs.find(run)
        check_apart(output, *found.settings.files_read)
        write_results(output, found, stores.main())
    say(f"Wrote {output}")


@app.command()
def delete(run: RunName) -> None:
    """Delete a run. Judgments that only it holds would have to be bought again."""
    with opened_stores() as stores:
        found = stores.main().runs.find(run)
        collect_before_deleting(found, stores.main())
        stores.main().runs.delete(found.id)
    say(f"Deleted {found.id}")


@app.command()
def pin(run: RunName) -> None:
    """Make a complete run its experiment's baseline."""
    with opened_stores() as stores:
        found = stores.main().runs.find(run)
        stores.main().runs.pin(found)
    say(f"Pinned {found.id} as the baseline of {found.experiment}")


@app.command()
def accept(run: RunName) -> None:
    """Accept a run that failed its gate, so that later versions are compared with it."""
    with opened_stores() as stores:
        found = stores.main().runs.find(run)
        stores.main().runs.accept(found)
    say(f"Accepted {found.id}")


for command in (judging.rejudge, conclusions.compare, conclusions.report, conclusions.audit, conclusions.agreement):
    app.command(cls=HelpByTopic if command is conclusions.report else None)(command)


def _document(run: "Run") -> dict[str, Any]:
    return {"run_id": run.id, **{each.name: getattr(run, each.name) for each in fields(run)[1:]}} | {
        "created_at": run.created_at.isoformat(),
        "launched_at": run.launched_at.isoformat(),
        "settings": run.settings.model_dump(mode="json", exclude_defaults=True),
        "judge": run.judge.label,
        "judge_settings": run.judge.model_dump(mode="json"),
    }


def _show_table(columns: list[str], rows: list[list[str]]) -> None:
    empty = Text("No runs yet. `llm-judge batch --experiment NAME` records one.")
    terminal.show(Section("", [Table(columns, rows) if rows else empty]))
