"""The entry point. Commands import what they need when they run, so that `--help` and lookups stay quick."""

import gc
import signal
import sys
import traceback
from typing import Annotated

import typer

from judge_pipeline.cli import datasets, experiments, judging
from judge_pipeline.cli.options import Invocation
from judge_pipeline.errors import ExitCode, UserError
from judge_pipeline.reports.terminal import say
from judge_pipeline.settings import JudgeOptions

EXIT_CODES = "Exit codes: 0 fine, 1 regression or invalid dataset, 2 bad usage or input, 3 incomplete, 130 interrupted."

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, epilog=EXIT_CODES
)
app.command()(judging.batch)
app.command()(judging.benchmark)
app.add_typer(datasets.app, name="datasets")
app.add_typer(experiments.app, name="experiments")


@app.callback()
def before_the_command(
    context: typer.Context,
    provider: Annotated[str | None, typer.Option(help=JudgeOptions.model_fields["provider"].description)] = None,
    model: Annotated[str | None, typer.Option(help=JudgeOptions.model_fields["model"].description)] = None,
) -> None:
    """Grade LLM outputs with an LLM judge, and tell CI whether a new version got worse."""
    context.obj.given = {name: value for name, value in (("provider", provider), ("model", model)) if value}


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        app(arguments, prog_name="llm-judge", obj=Invocation(arguments))
    except SystemExit as ending:
        return int(ending.code or 0)
    except UserError as error:
        say(f"Error: {error}")
        return error.exit_code
    except Exception:
        traceback.print_exc()
        return ExitCode.INCOMPLETE  # Python's own code, 1, would tell CI of a regression
    return ExitCode.OK


def main() -> None:
    gc.set_threshold(200_000, 20, 100)  # by default, a third of the time spent importing goes to collections
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = invoke(sys.argv[1:])
    gc.freeze()  # or exiting walks every object of every library
    sys.exit(code)
