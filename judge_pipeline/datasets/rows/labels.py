"""A record's id, models, category, tags and `must_pass`."""

import json

from judge_pipeline.datasets.columns.mapping import Mapping
from judge_pipeline.datasets.formats.data_file import Record
from judge_pipeline.datasets.rows.entry import Labels
from judge_pipeline.datasets.text import label

UNCLEAR_MUST_PASS = "Unclear must_pass. Write true or false, yes or no, y or n, 1 or 0, or x or nothing"
_MUST_PASS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "x"), True),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", ""), False),
}


def read_must_pass(cell: object) -> bool | None:
    """None if it is unclear."""
    return _MUST_PASS.get(label(cell).lower())


class LabelReader:
    def __init__(self, mapping: Mapping, default_model: str) -> None:
        columns = {role: names[0] for role, names in mapping.sources.items()}
        self._id, self._category, self._must_pass = map(columns.get, ("id", "category", "must_pass"))
        self._model_a, self._model_b = columns.get("model") or columns.get("model_a"), columns.get("model_b")
        self._default_model = default_model if len(mapping.kind.sides) == 1 else ""
        self._tags = mapping.tags

    def __call__(self, position: int, record: Record) -> tuple[Labels, str]:
        """The labels, and the record's problem if it has one."""
        problem = record.problem
        # The cells of a broken record may have shifted, which would put graded text in its labels.
        fields = {} if problem and not record.intact else record.fields
        must_pass = self._must_pass is not None and read_must_pass(fields.get(self._must_pass))
        if must_pass is None:
            problem = problem or UNCLEAR_MUST_PASS
        labels = Labels(
            str(position) if self._id is None else label(fields.get(self._id)),
            "" if self._category is None else label(fields.get(self._category)),
            (self._model_a and label(fields.get(self._model_a))) or self._default_model,
            "" if self._model_b is None else label(fields.get(self._model_b)),
            self._read_tags(fields) if self._tags else "",
            bool(must_pass),
        )
        return labels, problem

    def _read_tags(self, fields: dict[str, object]) -> str:
        return json.dumps({name: label(fields.get(column)) for name, column in self._tags.items()}, ensure_ascii=False)
