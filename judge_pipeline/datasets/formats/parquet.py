"""Parquet, a few rows at a time."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from judge_pipeline.datasets.formats.data_file import DataFile, Record, Unreadable

BATCH_ROWS = 256


def read(source: DataFile) -> Iterator[Record]:
    with source.binary() as stream:
        try:
            table = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
            batches = table.iter_batches(BATCH_ROWS, use_threads=False)
            for number, fields in enumerate((fields for batch in batches for fields in batch.to_pylist()), 1):
                yield Record(number, fields)
        except (pa.ArrowException, ValueError):
            raise Unreadable("It is not a Parquet file, or is cut short. Export it again.") from None
