"""A synthetic experiment whose last run regressed, for the README's picture.

python -m judge_pipeline_tests.reports.showcase docs/images/report.png
"""

import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from judge_pipeline.reports.report import write_report
from judge_pipeline.store.store import Store
from judge_pipeline_tests.reports.scenarios import stored_report
from judge_pipeline_tests.support.browser import chromium
from judge_pipeline_tests.support.factories import make_judged, make_run

CHANGES = {"refunds": -2.1, "billing": -0.25, "shipping": 0, "accounts": 0.05, "returns": 0.6}
EARLIER = (0.641, 0.662, 0.655, 0.683, 0.679, 0.701)
REASONS = (
    "Promises something that the policy rules out, and never answers the question that was asked.",
    "Names the right policy, but leaves out the deadline and does not say what to do next.",
    "Answers the question correctly. One step could be clearer.",
    "Gives the right policy, the deadline and the next step, and is ready to send.",
)


def showcase(store, rows=400):
    random = np.random.default_rng(4)
    category = random.choice(list(CHANGES), rows)
    before = random.normal(7.5, 1.6, rows)
    after = before + np.array([CHANGES[name] for name in category]) + random.normal(0, 0.9, rows)

    def version(number):
        created = datetime(2027, 1, number, tzinfo=UTC)
        names = {"name": f"v{number}", "id": f"support-v{number}-{number * 0x1A2B3C4D:08x}"}
        return names | {"experiment": "support", "created_at": created, "judge": {"model": "synthetic-judge"}}

    def judged(number, marks, **fields):
        scores = (marks.round().clip(1, 10) - 1) / 9
        columns = {"category": category, "cost": 0.0011}
        columns["helpfulness_explanation"] = np.take(REASONS, (scores * 3.99).astype(int))
        return make_judged(scores, columns=columns, score=float(scores.mean()), **version(number), **fields)

    for number, score in enumerate(EARLIER, 1):
        store.runs.launch(make_run(score=score, rows=rows, ok=rows, **version(number)))
    return stored_report(store, judged(7, before), judged(8, after, regressed=True))


def main(picture):
    with Store(None) as store, tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        write_report(str(path), showcase(store), store)
        page = browser.new_page(viewport={"width": 1240, "height": 1306})
        page.goto(path.as_uri())
        page.screenshot(path=picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
