"""The commands. They import what they need when they run, so that `--help` and lookups stay quick."""

from typing import Annotated

import typer

from judge_pipeline.cli import batches, datasets, experiments, judging
from judge_pipeline.settings import JudgeOptions

EXIT_CODES = "Exit codes: 0 fine, 1 regression or invalid dataset, 2 bad usage or input, 3 incomplete, 130 interrupted."

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, epilog=EXIT_CODES
)
app.command()(judging.batch)
app.command()(judging.benchmark)
app.add_typer(datasets.app, name="datasets")
app.add_typer(experiments.app, name="experiments")
app.add_typer(batches.app, name="batches")


@app.callback()
def before_the_command(
    context: typer.Context,
    provider: Annotated[str | None, typer.Option(help=JudgeOptions.model_fields["provider"].description)] = None,
    model: Annotated[str | None, typer.Option(help=JudgeOptions.model_fields["model"].description)] = None,
) -> None:
    """Grade LLM outputs with an LLM judge, and tell CI whether a new version got worse."""
    context.obj.given = {name: value for name, value in (("provider", provider), ("model", model)) if value}
