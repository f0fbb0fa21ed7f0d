import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judge_pipeline.datasets.stream import read_cases
from judge_pipeline.errors import UserError
from judge_pipeline.judges.model import MOCK_LABEL
from judge_pipeline.reports.junit import write_junit
from judge_pipeline.reports.report import append_step_summary, report_markdown, write_report
from judge_pipeline.reports.sections.blocks import Tone
from judge_pipeline.settings import DatasetOptions
from judge_pipeline.store import tables
from judge_pipeline.store.records import Status
from judge_pipeline.store.store import Store
from judge_pipeline_tests.reports.scenarios import audited, example, stored_report
from judge_pipeline_tests.support.factories import make_judged

FORMATS = ("report.md", "report.html")


def written(name, report, store, **options):
    write_report(name, report, store, **options)
    return Path(name).read_text(encoding="utf-8")


def write_dataset(name, outputs):
    rows = ({"prompt": f"question {output[-1]}", "output": output} for output in outputs)
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def with_files(store):
    """The example, with the hashes of two real dataset files."""
    runs = [
        make_judged(each.rows["overall_score"], name=each.run.name, settings={"input": f"{each.run.name}.jsonl"})
        for each in example()
    ]
    report = stored_report(store, *runs)
    for run in (report.baseline, report.run):
        write_dataset(run.settings.input, [f"{run.name} answer {number}" for number in range(6)])
        hashes = [row.content_hash for row in read_cases(run.settings.input, DatasetOptions())]
        manifest = store.frames.load(tables.cases, run.id).assign(content_hash=hashes)
        store.frames.save(tables.cases, run.id, manifest)
    return report


def test_the_verdict_comes_first_and_reasons_come_from_each_runs_own_store(store):
    baseline, candidate = example()
    with Store(None) as other:
        report = replace(stored_report(store, baseline, candidate, other), audit=audited(candidate, ["no"] * 6))
        text = written("report.md", report, store, baseline_store=other)
        assert "As seen in v1." in written("report.html", report, store, baseline_store=other)
    assert text.startswith("## Regression: qa/v2\n\nThe mean fell significantly")
    headings = re.findall(r"^## (\w+)", text, re.MULTILINE)
    assert headings == ["Regression", "How", "Results", "Comparison", "Audit", "Reproducibility"]
    assert "  * before, Helpfulness 7/10: As seen in v1.\n  * after, Helpfulness 1/10: As seen in v2.\n" in text
    assert "judge-scored differences" in text


def test_without_a_baseline_the_lowest_rows_are_explained(store):
    judged = make_judged([0.9, None, 0, 0.5], judge={"provider": "mock"})
    text = report_markdown(stored_report(store, None, judged), store)
    assert text.startswith("## No baseline: qa/v1")
    assert re.findall(r"^\* (qa.*)", text, re.MULTILINE) == ["qa-3: 0.000", "qa-4: 0.500", "qa-1: 0.900"]
    assert MOCK_LABEL in text.split("\n## ")[0]


@pytest.mark.parametrize(
    ("scores", "fields", "options", "title", "tone"),
    [
        ([0.5] * 6, {}, {}, "No significant change", Tone.GOOD),
        ([0.9] * 6, {}, {}, "Improvement", Tone.GOOD),
        ([0.9] * 5 + [None], {}, {}, "Insufficient data", Tone.WARNING),
        ([0.9] * 6 + [None], {"status": Status.INCOMPLETE}, {}, "Incomplete", Tone.WARNING),
        ([0.9] * 6, {"judge": {"model": "kind"}}, {}, "Not directly comparable", Tone.WARNING),
        ([0.9] * 6, {"judge": {"model": "kind"}}, {"allow_incomparable": True}, "Improvement", Tone.WARNING),
    ],
)
def test_only_a_clean_pass_looks_like_one(store, scores, fields, options, title, tone):
    verdict = stored_report(store, make_judged([0.5] * 6), make_judged(scores, name="v2", **fields), **options).opening
    assert (verdict.title, verdict.tone) == (title, tone)


@pytest.mark.parametrize("name", FORMATS)
def test_graded_text_appears_only_on_request(store, with_files, name):
    assert not re.search(r"question \d|answer \d", written(name, with_files, store))
    text = written(name, with_files, store, include_text=True)
    assert all(part in text for part in ("question 0", "v1 answer 0", "v2 answer 0"))
    assert "left out" not in text


@pytest.mark.parametrize("name", FORMATS)
def test_text_that_was_not_judged_is_never_shown(store, with_files, name):
    Path("v1.jsonl").unlink()
    write_dataset("v2.jsonl", ["inserted 9", "rewritten 0", "v2 answer 1", "v2 answer 2"])
    text = written(name, with_files, store, include_text=True)
    assert "v2 answer 1" in text
    assert not re.search("inserted|rewritten", text)
    every = name.endswith(".html")  # Markdown has only the three rows that moved
    assert f"{6 if every else 3} rows of qa-v1-0123abcd is left out, since its dataset file cannot be read." in text
    assert (
        f"{'4 rows' if every else '1 row'} of qa-v2-0123abcd is left out, since its dataset file has changed since."
        in text
    )


SCORES = st.lists(st.sampled_from([None, 0, 0.5, 1]), min_size=1, max_size=8)


@settings(max_examples=25)
@given(SCORES, SCORES, st.booleans(), st.booleans())
def test_any_outcome_can_be_reported_in_every_format(before, after, pairwise, compared):
    def judged(name, scores):
        other = [None if score is None else 0.5 for score in scores] if pairwise else None
        return make_judged(scores, other, {"category": ["ab"[n % 2] for n in range(len(scores))]}, name=name, score=1)

    with Store(None) as store:
        report = stored_report(store, judged("v1", before) if compared else None, judged("v2", after), subject="A")
        write_junit("gate.xml", report)
        texts = [written(name, report, store) for name in FORMATS]
    assert all(f"{report.opening.title}: qa/v2" in text for text in texts)
    for text in (*texts, ElementTree.tostring(ElementTree.parse("gate.xml").getroot(), "unicode")):
        assert not re.search(r"\b(nan|NaN|None|null)\b", re.sub(r"(?s)<script.*</script>", "", text))


def test_an_unknown_format_is_refused(store):
    with pytest.raises(UserError, match=r"must end in \.md or \.html"):
        write_report("report.pdf", stored_report(store, *example()), store)


def test_the_step_summary_is_appended_to_only_where_there_is_one(monkeypatch, tmp_path):
    append_step_summary("## Nowhere\n")
    assert not list(tmp_path.iterdir())
    Path("step.md").write_text("earlier step")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step.md")
    append_step_summary("## Régression\n")
    assert Path("step.md").read_text(encoding="utf-8") == "earlier step\n## Régression\n"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "missing/step.md")
    with pytest.raises(UserError, match="unset GITHUB_STEP_SUMMARY"):
        append_step_summary("## Lost\n")
