"""`datasets`: check a file, and get at the bundled samples."""

import csv
import json
import os
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from judge_pipeline.cli.options import AsJson, ConfigFile, with_flags
from judge_pipeline.cli.output import print_json
from judge_pipeline.datasets.samples import SAMPLES
from judge_pipeline.datasets.text import as_text
from judge_pipeline.errors import ExitCode, UserError
from judge_pipeline.files import RESULT_SUFFIXES, atomic_text, check_writable
from judge_pipeline.reports.sections.blocks import Section, Table, Text
from judge_pipeline.reports.terminal import say, show
from judge_pipeline.settings import DatasetOptions, Settings

app = typer.Typer(no_args_is_help=True, help="Check a dataset file, or get a sample.")


@app.command()
@with_flags(DatasetOptions)
def validate(
    given: dict[str, Any],
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="A dataset file, or several.")],
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file is read, and all that is wrong with it."""
    from judge_pipeline.config_file import read_config
    from judge_pipeline.datasets.scan import scan_dataset
    from judge_pipeline.datasets.stream import read_cases
    from judge_pipeline.environment import environment
    from judge_pipeline.reports.sections.dataset import dataset_section, first_row_section

    environment()  # a bad variable is no fault of the file's
    options = Settings.parse(read_config(config) | given)
    try:
        dataset = scan_dataset(paths, options)
    except UserError as error:
        if not all(os.path.isfile(path) for path in (*paths, options.questions) if path):
            raise
        unread = dict.fromkeys(("kind", "rows", "fingerprint")) | {
            "columns": {},
            "errors": [str(error)],
            "warnings": [],
        }
        print_json(unread) if as_json else say(f"Error: {error}")
        raise typer.Exit(ExitCode.INVALID_DATASET) from None
    if as_json:
        print_json({name: value for name, value in vars(dataset).items() if name != "manifest"})
    else:
        sections = [dataset_section(dataset, in_full=True)]
        valid = dataset.manifest.loc[dataset.manifest["skipped"] == "", "position"]
        if len(valid):
            sections.insert(0, first_row_section(next(islice(read_cases(paths, options), valid.iloc[0], None))))
        show(*sections)
    raise typer.Exit(ExitCode.INVALID_DATASET if dataset.errors else ExitCode.OK)


@app.command()
def samples(as_json: AsJson = False) -> None:
    """List the bundled samples."""
    if as_json:
        print_json([vars(sample) | {"rows": sample.rows} for sample in SAMPLES.values()])
        return
    rows = [[s.name, s.kind, str(s.rows), ", ".join(s.criteria), s.description] for s in SAMPLES.values()]
    caveat = Text("They are small and synthetic: their scores show how the tool works, and say nothing of real models.")
    show(Section("", [Table(["name", "kind", "rows", "criteria", "holds"], rows), caveat]))


@app.command()
def export(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A bundled sample.")],
    output: Annotated[str, typer.Option(metavar="FILE", help="A .csv, .json or .jsonl file.")],
) -> None:
    """Copy a sample, to start a dataset from."""
    if name not in SAMPLES:
        raise UserError(f"There is no sample '{name}'. The samples are {', '.join(SAMPLES)}.")
    check_writable(output, RESULT_SUFFIXES)
    lines, suffix = Path(SAMPLES[name].path).read_text("utf-8"), Path(output).suffix.lower()
    rows = [json.loads(line) for line in lines.splitlines()]
    with atomic_text(output) as file:
        if suffix == ".csv":
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows({name: as_text(value) for name, value in row.items()} for row in rows)
        else:
            file.write(lines if suffix == ".jsonl" else json.dumps(rows, indent=2, ensure_ascii=False) + "\n")
    say(f"Wrote {output}")
