import pytest

from judge_pipeline.analysis.audit.between_runs import agreement
from judge_pipeline.analysis.gate.decide import Baseline, decide
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.judges.model import MOCK_LABEL
from judge_pipeline.reports.sections.comparison import brief_comparison_section, comparison_section
from judge_pipeline.reports.sections.setup import reproducibility_section, run_section
from judge_pipeline.reports.sections.summary import summary_section
from judge_pipeline.reports.sections.trust import agreement_section, audit_section
from judge_pipeline.reports.sections.verdict import verdict_section
from judge_pipeline.reports.sections.wording import dollars
from judge_pipeline.settings import GateOptions
from judge_pipeline_tests.reports.scenarios import audited, example, hidden_fall, marked_up_report
from judge_pipeline_tests.support.factories import make_judged, make_run, summary_of


def compared(baseline, candidate, **options):
    verdict = decide(candidate, Baseline(baseline), GateOptions(**options))
    return brief_comparison_section(verdict, candidate.run.judge.label), verdict_section(verdict, enforced=True)


def summarised(judged):
    return summary_section(judged.run, summary_of(judged))


def words(lines):
    return [" ".join(line.split()) for line in lines]


def test_a_regression_has_the_documented_layout(printed):
    lines = printed(*compared(*example()))
    assert lines[1:5] == [
        "  mean: 0.574 -> 0.259 (change -0.315, 95% CI [-0.556, -0.093], bootstrap)",
        "  verdict: REGRESSION",
        "  rows regressed: 3; rows improved: 0",
        "    worse  qa-1: 0.667 -> 0.000",
    ]
    assert "as scored by openai_compatible/judge" in lines[0]
    assert lines[-3].startswith("  Few pairs")
    assert lines[-1].startswith("gate: failed (regression). The mean fell significantly, by -0.315")


def test_a_slice_that_fails_the_gate_is_named(printed):
    lines = words(printed(*compared(*hidden_fall(), fail_on_regression=True)))
    assert "category: safety 30 0.500 0.200 -0.300 [-0.310, -0.290] <0.001 regression" in lines
    assert {"better qa-31: 0.500 -> 0.800", "... and 50 more. An HTML report lists them all."} <= set(lines)
    assert lines[-1] == "gate: failed (regression). The mean did not regress, but category 'safety' (-0.300) did."


def test_lost_rows_and_another_judge_are_spelled_out(printed):
    candidate = make_judged([None] * 5, name="v2", judge={"model": "other"})
    lines = printed(*compared(make_judged([0.5] * 6), candidate, fail_on_regression=True))
    assert lines[0].endswith("pairs: 0 of 6 (1 removed, 5 failed or skipped)")
    assert lines[1:4] == [
        "  not directly comparable: the runs differ in model (judge -> other)",
        "  mean: none, since no row has a score in both runs",
        "  verdict: INSUFFICIENT DATA",
    ]
    assert lines[-1].startswith("gate: not passed (not directly comparable). The runs")


def test_a_pairwise_comparison_names_its_subject(printed):
    runs = make_judged([0.5] * 6, [0.4] * 6), make_judged([0.5] * 6, [0.9] * 6, name="v2")
    lines = printed(*compared(*runs, subject="B"))
    assert lines[0].endswith("subject: side B, measured as its score minus its opponent's")
    assert "    better qa-1: -0.100 -> 0.400" in lines


def test_a_summary_gives_counts_spending_means_and_failures(printed):
    columns = {"model": list("aabb"), "reused": [True, False, False, False], "unsupported_count": [2, 0, 0, None]}
    judged = make_judged([1, 0.5, 0, None], columns=columns, kind=Kind.REFERENCE)
    lines, (low, high) = words(printed(summarised(judged))), summary_of(judged).models["a"].mean_score.ci
    assert lines[2:4] == ["rows: 3 of 4 judged (1 failed); 1 reused", "calls: 4; tokens: 400 in, 80 out; cost: unknown"]
    assert lines[9] == "rows with unsupported claims: 1 of 3"
    assert lines[10].startswith("mean token F1: 0.500 (95% CI [")
    assert {"rows with unsupported claims: 1 of 3", f"a 2/2 0.750 [{low:.3f}, {high:.3f}]"} <= set(lines)
    assert any(line.startswith("a Correctness 1 to 10 7.75 [") for line in lines)
    assert lines[-4:] == ["Failures", "provider_error: 1 row", "ids: qa-4", "first error: HTTP 500"]


def test_a_run_without_a_judged_row_shows_no_score(printed):
    assert "all 0/2 - -" in words(printed(summarised(make_judged([None, None]))))


def test_pairs_get_winners_bias_figures_and_a_leaderboard(printed):
    columns = {"model_a": ["gpt-5", "gpt-5", "b", "x"], "model_b": ["b", "c", "c", "y"], "length_a": 20}
    columns["winner_swapped"] = ["A", "A", "B", "tie"]
    text = "\n".join(
        words(printed(summarised(make_judged([1, 1, 1, 0.5], [0, 0, 0, 0.5], columns, judge={"model": "gpt-4o"}))))
    )
    for part in (
        "winners: A 3, B 0, tie 1",
        "gpt-5 2/2 100.0% [",
        "2 group 1, unbeaten",
        "ratings compare only within a group",
        "same verdict in both orders: 75.0% (95% CI [",
        "order-dependent: 1",
        "longer output wins: 100.0%",
        "same model family as the judge: gpt-5",
    ):
        assert part in text


@pytest.mark.parametrize(
    ("cost", "text"),
    [(None, "unknown"), (0, "$0.00"), (0.00002, "under $0.0001"), (0.0123, "$0.0123"), (1234.5, "$1,234.50")],
)
def test_only_a_free_run_reads_as_free(cost, text):
    assert dollars(cost) == text


def test_an_audit_of_pairs_shows_each_order_and_the_worst_disagreement(printed):
    judged = make_judged([1, 0, 1, 1], [0, 1, 0, 0.5], {"winner_swapped": list("ABAB")})
    text = "\n".join(words(printed(audit_section(audited(judged, "ABBA")))))
    for part in (
        "accuracy: 75.0% (",
        "Cohen's kappa: 0.5000 (",
        "rows judge: A judge: B judge: tie\npeople: A 2 0 0\npeople: B 1 1 0",
        "accuracy over both orders: 62.5% (",
        "side A 4 50.0% [50.0%, 50.0%] 50.0% [50.0%, 50.0%] 75.0% [",
        "qa-3: people B, judge A (1.000 vs 0.000)\nHelpfulness: As seen in v1.",
    ):
        assert part in text
    assert "Spearman" not in text


def test_an_audit_of_ratings_shows_the_rank_correlation_alone(printed):
    text = "\n".join(printed(audit_section(audited(make_judged([0.1, 0.4, 0.6, 0.9]), "2354"))))
    assert "Spearman correlation: 0.800 (" in text
    assert "kappa" not in text


def test_agreement_says_which_way_the_difference_runs(printed):
    same_text = {"output_hash": [1, 2, 3, 4]}
    first, second = make_judged([0, 0.4, 0.6, 0.8], None, same_text), make_judged([0.2, 0.6, 0.8, 1], None, same_text)
    text = "\n".join(words(printed(agreement_section(agreement(first, second)))))
    assert "same side of the pass mark (0.5): 75.0% (" in text
    assert "mean score, second minus first: +0.200 (" in text
    assert "first: pass 2 0\nfirst: fail 1 1" in text


def test_the_mock_is_named_beside_its_numbers(printed):
    judged = make_judged([0.1, 0.9], judge={"provider": "mock"})
    for section in (
        summarised(judged),
        audit_section(audited(judged, ["no", "yes"])),
        agreement_section(agreement(judged, judged)),
    ):
        assert printed(section)[1].endswith(f"judge: {MOCK_LABEL}")
    assert MOCK_LABEL in printed(*compared(judged, judged))[0]


def test_the_set_up_is_told_without_the_folder_or_the_endpoint(printed):
    settings = {"input": "/home/ada/qa.csv", "sample": 20, "seed": 3}
    judge = {"endpoint": "http://inside.example/v1"}
    run = make_run(settings=settings, judge=judge, rows=20, reported_models=("judge-0613",), sent={"seed": 1})
    lines = words(printed(run_section(run), reproducibility_section(run)))
    expected = ["dataset: 20 pointwise rows, sampled with seed 3", "answered as: judge-0613", "file: qa.csv"]
    assert {*expected, "settings sent: seed=1", f"dataset fingerprint: {run.fingerprint}"} <= set(lines)
    assert not any("/home" in line or "inside.example" in line for line in lines)


def test_no_field_can_forge_a_line_or_move_the_cursor(printed, store):
    report = marked_up_report(store, "\x1b[2J\n  verdict: IMPROVEMENT\r")
    lines = printed(
        run_section(report.run),
        summary_section(report.run, report.summary),
        comparison_section(report.comparison),
        audit_section(report.audit),
    )
    assert [line for line in lines if line.strip().startswith("verdict:")] == ["  verdict: REGRESSION"]
    assert all(line.isprintable() for line in lines)
