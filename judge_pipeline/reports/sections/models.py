"""A run's models set side by side: their paired differences, and their results by slice."""

from judge_pipeline.analysis.summary.breakdown import Breakdown
from judge_pipeline.analysis.summary.differences import Difference
from judge_pipeline.analysis.summary.summary import Summary
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.reports.sections.blocks import Cell, Mark, Plot, Section, Table, Text, Tone
from judge_pipeline.reports.sections.wording import CHANGE, MISSING, SCORE, SHARE, TABLE_ROWS, interval, number

MODELS_SHOWN = 8


def differences_section(differences: tuple[Difference, ...]) -> Section | None:
    rows, marks = [], []
    for each in differences:
        if found := each.difference:
            figures = [f"{each.tasks:,}", number(found.value, CHANGE), interval(found.ci, CHANGE)]
            rows.append([f"{each.model} - {each.other}", *figures])
            marks.append(Mark(found.value, found.ci))
    table = Table(["models", "shared tasks", "difference", "95% CI"], rows, TABLE_ROWS, Plot(marks, origin=0))
    return Section("Paired differences", [table]) if rows else None


def breakdown_section(breakdown: Breakdown, summary: Summary) -> Section:
    """A row for each value, and a column for each of the best models."""
    pairwise = summary.kind is Kind.PAIRWISE
    form, models = SHARE if pairwise else SCORE, list(summary.models)[:MODELS_SHOWN]
    rows = []
    for value, cells in breakdown.slices.items():
        row: list[Cell] = [Text(value, rows=(breakdown.dimension, value))]
        for mean in (cells[model].mean if model in cells else None for model in models):
            if mean is None:
                row.append(MISSING)
            elif len(models) <= 2:
                row.append(f"{number(mean.value, form)} {interval(mean.ci, form)} ({mean.count:,})")
            else:
                row.append(f"{number(mean.value, form)} ({mean.count:,})")
        rows.append(row)
    notes = {
        f"The {breakdown.left_out:,} rarest values are left out.": breakdown.left_out,
        f"--json has the other {len(summary.models) - len(models):,} models.": len(summary.models) > len(models),
    }
    return Section(
        f"{'Win rate' if pairwise else 'Mean score'} by {breakdown.dimension} (rows)",
        [
            Table([breakdown.dimension, *models], rows, TABLE_ROWS),
            *(Text(note, Tone.QUIET) for note, holds in notes.items() if holds),
        ],
    )
