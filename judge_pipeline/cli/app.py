"""The commands. They import what they need when they run, so that `--help` and lookups stay quick."""

from typing import Annotated, Any

import typer

from judge_pipeline.cli import batches, datasets, experiments, judging
from judge_pipeline.cli.topics import HelpByTopic
from judge_pipeline.settings import JudgeOptions

EXIT_CODES = "Exit codes: 0 fine, 1 regression or invalid dataset, 2 bad usage or input, 3 incomplete, 130 interrupted."

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, epilog=EXIT_CODES
)
app.command(cls=HelpByTopic)(judging.batch)
app.command(cls=HelpByTopic)(judging.benchmark)
app.add_typer(datasets.app, name="datasets")
app.add_typer(experiments.app, name="experiments")
app.add_typer(batches.app, name="batches")


def _option(setting: str) -> Any:
    return typer.Option(metavar="NAME", help=JudgeOptions.model_fields[setting].description)


@app.callback()
def before_the_command(
    context: typer.Context,
    provider: Annotated[str | None, _option("provider")] = None,
    model: Annotated[str | None, _option("model")] = None,
) -> None:
    """Grade LLM outputs with an LLM judge, and tell CI whether a new version got worse."""
    context.obj.given = {name: value for name, value in (("provider", provider), ("model", model)) if value}
