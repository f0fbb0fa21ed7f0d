"""A run's results: what was judged and spent, how each model did, what failed, and signs of bias."""

from collections.abc import Callable

from judge_pipeline.analysis.stats.intervals import Estimate
from judge_pipeline.analysis.summary.bias import Bias
from judge_pipeline.analysis.summary.leaderboard import AVERAGE_RATING, Leaderboard
from judge_pipeline.analysis.summary.summary import FailureGroup, ModelSummary, Summary, WithMetrics
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.questions import Usage
from judge_pipeline.reports.sections.blocks import Cell, Facts, Item, Listing, Mark, Plot, Section, Table, Text, Tone
from judge_pipeline.reports.sections.filters import MODEL
from judge_pipeline.reports.sections.models import breakdown_section, differences_section
from judge_pipeline.reports.sections.wording import (
    SCORE,
    SHARE,
    TABLE_ROWS,
    counted,
    dollars,
    estimate,
    estimate_cell,
    excerpt,
    interval,
    number,
    tally,
)
from judge_pipeline.scorers.protocol import Metric
from judge_pipeline.store.records import Run

BRIEF_MODELS = 8


def summary_section(run: Run, summary: Summary, spent: Usage | None = None) -> Section:
    """`spent` is what this launch took of the run's calls."""
    others = _others(run, summary)
    figures = [*_choices(summary), *_overall_figures(others, summary)]
    facts = Facts(
        [("judge", run.judge.label), ("rows", _rows(summary)), ("calls", _calls(summary, spent)), _winners(summary)]
    )
    return Section(
        f"Results of {run.id}",
        [
            facts,
            _models(summary) if summary.models else None,
            Facts(figures) if figures else None,
            differences_section(summary.differences),
            *(breakdown_section(each, summary) for each in summary.breakdowns),
            _criteria(run, summary) if summary.ok and _says_more_than_overall(run) else None,
            _other_metrics(others, summary) if others and len(summary.models) > 1 else None,
            _leaderboard(summary.leaderboard) if summary.leaderboard else None,
            _bias(summary.bias) if summary.bias else None,
            _failures(summary.failures) if summary.failures else None,
        ],
    )


def ranking_section(summary: Summary) -> Section | None:
    """The models, best first, if there are several."""
    if summary.leaderboard:
        return _leaderboard(summary.leaderboard)
    return Section("Ranking", [_models(summary)]) if len(summary.models) > 1 else None


def brief_summary_section(run: Run, summary: Summary, spent: Usage | None) -> Section:
    """The same in three lines, for a run whose verdict follows."""
    pairwise, models = summary.kind is Kind.PAIRWISE, summary.models
    scores = [
        f"{name if len(models) > 1 else ''} {estimate_cell(model.headline, SHARE if pairwise else SCORE)}".strip()
        for name, model in models.items()
    ]
    more = f" and {len(scores) - BRIEF_MODELS:,} more in --json" if len(scores) > BRIEF_MODELS else ""
    figures = [("win rate" if pairwise else "mean score", ", ".join(scores[:BRIEF_MODELS]) + more), _winners(summary)]
    rows = _rows(summary)
    others = [*_unclipped(run, summary), *_choices(summary), *_overall_figures(_others(run, summary), summary)]
    lines = [
        Text(f"rows: {rows.text}; calls: {_calls(summary, spent)}", rows.tone),
        *(Text("; ".join(f"{name}: {text}" for name, text in line if text)) for line in (figures, others) if line),
    ]
    failures = _failures(summary.failures) if summary.failures else None
    return Section(f"Results of {run.id}, judged by {run.judge.label}", [*lines, failures])


def _rows(summary: Summary) -> Text:
    unjudged = tally({"failed": summary.failed, "skipped": summary.skipped, "not yet judged": summary.pending})
    rows = f"{summary.ok:,} of {summary.rows:,} judged" + (f" ({unjudged})" if unjudged else "")
    undrawn = f"; {summary.undrawn:,} only for must_pass, and in no mean" if summary.undrawn else ""
    return Text(f"{rows}{undrawn}; {summary.reused:,} reused", Tone.WARNING if unjudged else Tone.PLAIN)


def _calls(summary: Summary, spent: Usage | None) -> str:
    now = f" ({spent.calls:,} by this command)" if spent is not None and spent.calls < summary.calls else ""
    cost = dollars(summary.cost)
    if summary.cost_at_most > (summary.cost or 0) + 1e-9:
        cost += f" (at most {dollars(summary.cost_at_most)}, with the requests that brought no bill)"
    return f"{summary.calls:,}{now}; tokens: {summary.input_tokens:,} in, {summary.output_tokens:,} out; cost: {cost}"


def _winners(summary: Summary) -> tuple[str, str]:
    return "winners", ", ".join(f"{name} {count:,}" for name, count in (summary.winners or {}).items())


def _others(run: Run, summary: Summary) -> list[Metric]:
    """The metrics that are no criteria. Those that can fail a gate come first, as overlap says little of long text."""
    others = [metric for metric in run.metrics if metric.form != "criterion" and summary.outputs_with(metric)]
    return sorted(others, key=lambda metric: not metric.gated)


def _overall_figures(metrics: list[Metric], summary: Summary) -> list[tuple[str, str | None]]:
    return [(_title(metric), _figure(metric, summary, summary.ok, estimate)) for metric in metrics]


def _choices(summary: Summary) -> list[tuple[str, str | None]]:
    return [
        (name, ", ".join(f"{label} {count:,}" for label, count in counts.items()))
        for name, counts in summary.choices.items()
    ]


def _unclipped(run: Run, summary: Summary) -> list[tuple[str, str | None]]:
    """The figures that the overall score may overstate, since it clips each row."""
    figures = []
    for name, model in list(summary.models.items())[:BRIEF_MODELS]:
        for metric in run.criteria:
            if metric.unclipped and metric.name in model.criteria:
                title = f"{metric.name} of {name}" if len(summary.models) > 1 else metric.name
                figures.append((title, estimate_cell(model.criteria[metric.name].mean_score) or None))
    return figures


def _says_more_than_overall(run: Run) -> bool:
    """Whether a table by criterion would."""
    return len(run.criteria) > 1 or any(each.unclipped or each.lower_is_better for each in run.criteria)


def _mark(found: Estimate | None) -> Mark | None:
    return Mark(found.value, found.ci) if found else None


def _models(summary: Summary) -> Table:
    pairwise = summary.kind is Kind.PAIRWISE
    form = SHARE if pairwise else SCORE
    controlled = any(model.length_controlled_win_rate for model in summary.models.values())

    def row(name: str, model: ModelSummary) -> list[Cell]:
        best = model.headline
        cells: list[Cell] = [
            Text(name, rows=(MODEL, name)),
            f"{model.scored:,}/{model.total:,}",
            number(best.value if best else None, form),
        ]
        cells.append(interval(best.ci if best else None, form))
        if controlled:
            cells.append(estimate_cell(model.length_controlled_win_rate, form))
        if pairwise:
            cells += [f"{model.wins:,}/{model.ties:,}/{model.losses:,}", estimate_cell(model.mean_score)]
        return cells

    columns = ["win rate", "95% CI", "won/tied/lost", "mean score"] if pairwise else ["mean score", "95% CI"]
    if controlled:
        columns.insert(2, "length-controlled")
    plot = Plot([_mark(model.headline) for model in summary.models.values()], (0, 1), 0.5 if pairwise else None)
    return Table(["model", "scored", *columns], [row(*each) for each in summary.models.items()], TABLE_ROWS, plot)


def _criteria(run: Run, summary: Summary) -> Section:
    rows, marks = [], []
    for name, model in summary.models.items():
        for criterion in run.criteria:
            if criterion.name in model.criteria:
                found = model.criteria[criterion.name].mean_score
                own = found.rescaled(criterion.value_of(0), criterion.value_of(1))
                form = SCORE if criterion.high - criterion.low <= 1 else "z.2f"
                part = f" (on {found.count:,} of {model.scored:,})" if found.count < model.scored else ""
                figures = [number(own.value, form), interval(own.ci, form)]
                rows.append([name, criterion.name + part, criterion.scale, *figures])
                marks.append(_mark(found))
    table = Table(["model", "criterion", "scale", "mean", "95% CI"], rows, TABLE_ROWS, Plot(marks, (0, 1)))
    return Section("By criterion", [table])


def _other_metrics(metrics: list[Metric], summary: Summary) -> Section:
    rows = [
        [name, *(_figure(metric, model, model.scored, estimate_cell) or "" for metric in metrics)]
        for name, model in summary.models.items()
    ]
    return Section("Other measures", [Table(["model", *map(_title, metrics)], rows, TABLE_ROWS)])


def _title(metric: Metric) -> str:
    return {"mean": "mean ", "findings": "rows with "}.get(metric.form, "") + metric.name


def _figure(metric: Metric, found: WithMetrics, rows: int, write: Callable[[Estimate, str], str | None]) -> str | None:
    """The figure, with its count if the metric does not apply to every row."""
    count = found.outputs_with(metric)
    if metric.form == "findings":
        return f"{found.figure(metric):,} of {count:,}"
    text = write(found.figure(metric), SHARE if metric.form == "share" else SCORE)
    return f"{text} on {count:,} of {rows:,} rows" if 0 < count < rows else text


def _leaderboard(board: Leaderboard) -> Section:
    apart, rows = board.groups > 1, list[list[Cell]]()
    for each in board.ratings:
        remarks = {f"group {each.group}": apart, "unbeaten": each.unbeaten, "winless": each.winless}
        figures = [str(each.rank), f"{each.rating:.0f}", interval(each.ci, ".0f"), f"{each.games:,}"]
        name = Text(each.model, rows=(MODEL, each.model))
        rows.append([name, *figures, ", ".join(remark for remark, holds in remarks.items() if holds)])
    columns = ["model", "rank", "rating", "95% CI", "games", "note"][: 6 if any(row[-1] for row in rows) else 5]
    plot = Plot([Mark(each.rating, each.ci) for each in board.ratings], origin=AVERAGE_RATING)
    notes = {
        "No games link the groups, so ratings compare only within a group.": apart,
        "An unbeaten model may be far stronger than its rating.": any(each.unbeaten for each in board.ratings),
        "A winless model may be far weaker than its rating.": any(each.winless for each in board.ratings),
    }
    return Section(
        "Leaderboard",
        [
            Text("Bradley-Terry ratings allow for the opponents met. A lead of 400 is odds of 10 to 1.", Tone.QUIET),
            Table(columns, [row[: len(columns)] for row in rows], TABLE_ROWS, plot),
            *(Text(note, Tone.WARNING) for note, holds in notes.items() if holds),
        ],
    )


def _bias(bias: Bias) -> Section | None:
    survives = estimate(bias.order_consistency, SHARE)
    kin = ", ".join(bias.shared_family)
    items: list[tuple[str, Cell | None]] = [
        ("same verdict in both orders", survives and f"{survives}; order-dependent: {bias.order_dependent:,}"),
        ("first position wins", estimate(bias.first_position_wins, SHARE)),
        ("longer output wins", estimate(bias.longer_wins, SHARE)),
        ("same model family as the judge", kin and Text(f"{kin} (judges tend to favour their own)", Tone.WARNING)),
    ]
    caveat = Text("A always came first, so its merit is in that figure. --mitigate-bias tells them apart.", Tone.QUIET)
    one_order = bias.first_position_wins and not bias.both_orders
    return Section("Judge bias", [Facts(items), caveat if one_order else None]) if Facts(items).given else None


def _failures(groups: tuple[FailureGroup, ...]) -> Section:
    items = [
        Item(
            Text(f"{group.cause}: {counted(group.count, 'row')}", Tone.BAD),
            [
                ("ids", ", ".join(group.ids) + (", ..." if group.count > len(group.ids) else "")),
                ("first error", excerpt(group.example)),
            ],
        )
        for group in groups
    ]
    return Section("Failures", [Listing(items)])
