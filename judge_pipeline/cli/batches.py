"""`batches`: seeing and cancelling what `--batch-api` has handed to a provider."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import typer

from judge_pipeline.cli.options import AsJson, RunName
from judge_pipeline.cli.output import opened_stores, print_json
from judge_pipeline.errors import UserError
from judge_pipeline.reports import terminal
from judge_pipeline.reports.sections.blocks import Section, Table, Text

if TYPE_CHECKING:
    from judge_pipeline.engine.stores import Stores
    from judge_pipeline.store.records import Run
    from judge_pipeline.store.store import Store

app = typer.Typer(no_args_is_help=True, help="See and cancel the batches that --batch-api has sent.")


@app.command("list")
def list_batches(as_json: AsJson = False) -> None:
    """List the batches that have not been collected, oldest first. It does not ask the provider."""
    with opened_stores() as stores:
        found = _open_batches(stores)
    if as_json:
        print_json(found)
        return
    rows = [
        [each["run"], each["batch"], each["state"], f"{each['requests']:,}", each["sent_at"][:16].replace("T", " ")]
        for each in found
    ]
    table = Table(["run", "batch", "state", "requests", "sent (UTC)"], rows)
    terminal.show(Section("", [table if rows else Text("No batch is waiting to be collected.")]))


@app.command()
def cancel(run: RunName) -> None:
    """Cancel a run's batches. What they have answered is billed, and is kept for when the run is resumed."""
    from judge_pipeline.engine.batches.tracker import Tracker
    from judge_pipeline.store.records import Status

    with opened_stores() as stores:
        found = stores.named(run)
        store = stores.of(found)
        if not ((batches := store.batches.open(found.id)) or found.status is Status.WAITING):
            raise UserError(f"The run {found.id} has no batch to cancel. `llm-judge batches list` shows all there are.")
        store.runs.stop_waiting(found.id, "Its batches were cancelled.")
        tracker = Tracker(found.judge, store)
        for batch in batches:
            terminal.say(f"The batch {batch.job_id or batch.name} {tracker.cancel(batch)}.")
    terminal.say("To judge the rest, resume the run.")


def collect_before_deleting(run: "Run", store: "Store") -> None:
    """So that nothing of a deleted run is left running, or stored, at the provider."""
    for batch in store.batches.open(run.id):
        from judge_pipeline.engine.batches.tracker import Tracker

        if not Tracker(run.judge, store).collect_if_ended(batch):
            fix = f"Wait for it to end, or run `llm-judge batches cancel {run.id}` first."
            raise UserError(f"The run has a pending batch, which would be billed and lost. {fix}")


def _open_batches(stores: "Stores") -> list[dict[str, Any]]:
    batches = [batch for store in stores.all() for batch in store.batches.open()]
    return [
        {
            "run": each.run_id,
            "batch": each.job_id or each.name,
            "state": "cancelled" if each.cancelled else each.state.value,
            "requests": each.lines,
            "sent_at": datetime.fromtimestamp(each.created_at, UTC).isoformat(timespec="seconds"),
        }
        for each in sorted(batches, key=lambda each: each.created_at)
    ]
