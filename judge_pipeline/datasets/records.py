"""The records of a file in any format, within the limits on size."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import cast

from judge_pipeline.datasets.formats.data_file import DataFile, Record, Unreadable
from judge_pipeline.datasets.text import MAX_DEPTH, as_text, storable
from judge_pipeline.environment import environment
from judge_pipeline.errors import UserError
from judge_pipeline.files import without_credentials

# Readers are imported on first use, since most bring a library of their own.
_READERS = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json_file"),
    **dict.fromkeys((".yaml", ".yml"), "yaml_file"),
    ".xlsx": "spreadsheet",
    ".parquet": "parquet",
}
SUFFIXES = tuple(_READERS)

Reader = Callable[[str, str | None], Iterator[Record]]
"""Gives the records at a path, in an encoding, as `raw_records` does."""


def read_records(path: str, encoding: str | None = None) -> Iterator[Record]:
    """Each record, with every value as the text that was typed. One that cannot be read is an error."""
    with explained(path, encoding):
        for record in sound_records(path, encoding):
            yield Record(record.line, {storable(name): as_text(value) for name, value in record.fields.items()})


def sound_records(path: str, encoding: str | None) -> Iterator[Record]:
    """Each record as parsed. One that cannot be read is an error."""
    with explained(path, encoding):
        for record in raw_records(path, encoding):
            if record.problem:
                raise Unreadable(f"On line {record.line}: {record.problem}.")
            yield record


def raw_records(path: str, encoding: str | None) -> Iterator[Record]:
    """Each record as parsed, lists and broken records included. Read it inside `explained`."""
    limits = environment()
    file, status = locate(path)
    if stat.S_ISDIR(status.st_mode):
        raise Unreadable("It is a folder. Name a file in it.")
    suffixes = (Path(name).suffix.lower() for name in (without_credentials(path), path))  # a query may name the file
    suffix = next((each for each in suffixes if each in _READERS), None)
    if suffix is None:
        raise Unreadable(f"Its name must end in one of {', '.join(SUFFIXES)}. Rename it, or save it as one of them.")
    if status.st_size > limits.max_dataset_bytes:
        raise Unreadable(
            f"It has {status.st_size:,} bytes, over the limit of {limits.max_dataset_bytes:,}. "
            "Split it, or raise JUDGE_MAX_DATASET_BYTES."
        )
    reader = import_module(f"{__package__}.formats.{_READERS[suffix]}")
    max_rows = limits.max_dataset_rows
    for count, record in enumerate(reader.read(DataFile(file, encoding, limits.max_dataset_bytes)), 1):
        if count > max_rows:
            raise Unreadable(f"It has over {max_rows:,} rows. Split it, or raise JUDGE_MAX_DATASET_ROWS.")
        yield record


def line_word(path: str) -> str:
    """What `Record.line` counts in this file. Rows in memory have a name without a suffix."""
    return "row" if "." not in path or path.lower().endswith((".xlsx", ".parquet")) else "line"


@contextmanager
def explained(path: str, encoding: str | None) -> Iterator[None]:
    """Turn a failure to read into a `UserError`. The original is dropped, because it may quote the file."""
    try:
        yield
    except Unreadable as error:
        cause = str(error)
    except UnicodeError:
        cause = (
            f"It is not {encoding or 'UTF-8'} text. Name its encoding, such as --encoding cp1252 (Excel's CSV) "
            "or --encoding utf-16 (Excel's Unicode text, PowerShell), or save it as UTF-8."
        )
    except RecursionError:
        cause = f"It is nested over {MAX_DEPTH} levels deep. Flatten it, or write the nested value as text."
    except FileNotFoundError:
        cause = "There is no such file. Check the path."
    except OSError as error:
        cause = f"{error.strerror or type(error).__name__}. Check the path, its permissions, and that it is whole."
    except ImportError as error:
        if error.name == "yaml":
            cause = 'YAML needs the yaml extra: run pip install ".[yaml]" in the project.'
        else:
            cause = f"A package is missing: {error}."
    else:
        return
    raise UserError(f"Cannot read {without_credentials(path)}. {cause}") from None


def locate(path: str) -> tuple[Path, os.stat_result]:
    if "://" not in path:
        file = Path(os.path.expanduser(path))
        return file, file.stat()
    from upath import UPath

    try:
        file = cast(Path, UPath(path))
        return file, file.stat()
    except (OSError, ImportError):
        raise
    except Exception as error:  # Each storage service has error types of its own.
        raise Unreadable(f"It cannot be reached ({type(error).__name__}). Check the URL and credentials.") from None
