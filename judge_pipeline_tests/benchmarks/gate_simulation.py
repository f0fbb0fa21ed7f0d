"""How often the gate calls a regression on synthetic runs: with no true change, and with a known drop.

python -m judge_pipeline_tests.benchmarks.gate_simulation [--trials N] [--table runs|changed|slides]
"""

import argparse
from dataclasses import dataclass

import numpy as np

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.measures import Measure
from judge_pipeline.analysis.comparison.records import Conclusion
from judge_pipeline.analysis.comparison.slide import find_slide
from judge_pipeline.analysis.stats.paired import fell
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.settings import GateOptions
from judge_pipeline_tests.support.factories import make_judged

CRITERIA = ("Correctness", "Safety", "Tone")


@dataclass(frozen=True)
class Scenario:
    tasks: int
    samples: int = 1
    clustered: bool = True
    """False hides from the gate that samples share a prompt."""
    steps: int = 9
    rejudged: float = 1
    categories: int = 1
    ten_slices: bool = False
    drop: float = 0
    category_drop: float = 0
    claims: float = 0
    """The share of rows with an unsupported claim, in both runs."""


SCENARIOS = {
    **{f"{tasks} tasks": Scenario(tasks) for tasks in (5, 10, 20, 30, 50, 200)},
    "50 tasks, pass or fail": Scenario(50, steps=1),
    "200 tasks, pass or fail": Scenario(200, steps=1),
    "200 tasks, 5% of outputs changed": Scenario(200, rejudged=0.05),
    "200 tasks, 5% of outputs changed, ten slices": Scenario(200, 2, rejudged=0.05, categories=5, ten_slices=True),
    "50 prompts x 5 samples": Scenario(50, samples=5),
    "50 prompts x 5 samples, if taken as independent": Scenario(50, samples=5, clustered=False),
    "6,000 tasks (normal approximation)": Scenario(6000),
    "50 tasks, ten slices": Scenario(50, samples=2, categories=5, ten_slices=True),
    "200 tasks, ten slices": Scenario(200, samples=2, categories=5, ten_slices=True),
    "500 tasks in 100 categories, pass or fail": Scenario(500, steps=1, categories=100),
    "80 tasks, 20% with unsupported claims": Scenario(80, claims=0.2),
    "200 tasks, all down 0.05": Scenario(200, drop=0.05),
    "200 tasks, one category of ten down 0.3, the rest up": Scenario(200, categories=10, category_drop=0.3),
}
CHANGED = (1, 2, 3, 5, 10, 20, 40)
CHANGED_SCENARIOS = {
    "no true change": {},
    "no true change, noise doubled": {"noise": 0.28},
    "no true change, 5% of outputs are blunders": {"blunders": 0.05},
    "no true change, pass or fail": {"steps": 1},
    "all wrecked": {"wrecked": max(CHANGED)},
    "all wrecked, pass or fail": {"wrecked": max(CHANGED), "steps": 1},
    "up to 3 wrecked, the rest noise": {"wrecked": 3},
    "up to 3 wrecked, the rest noise, pass or fail": {"wrecked": 3, "steps": 1},
}


def make_runs(scenario, random):
    """A score is the task's difficulty, plus how well that version suits the task, plus noise, rounded to the scale."""
    task = np.repeat(np.arange(scenario.tasks), scenario.samples)
    category, criteria = task % scenario.categories, CRITERIA if scenario.ten_slices else CRITERIA[:1]
    difficulty = random.normal(0.6, 0.15, scenario.tasks)[task]
    shift = scenario.category_drop * np.where(category == 0, -1, 1 / max(scenario.categories - 1, 1)) - scenario.drop

    def judge(level):
        level = level + random.normal(0, 0.1, scenario.tasks)[task] + random.normal(0, 0.1, (len(criteria), len(task)))
        return np.round(level.clip(0, 1) * scenario.steps) / scenario.steps

    before = judge(difficulty)
    changed = random.random(len(task)) < scenario.rejudged
    after = np.where(changed, judge(difficulty + shift), before)
    columns = {"category": category.astype(str)} | ({"task_hash": task} if scenario.clustered else {})
    if scenario.ten_slices:
        columns["model"] = np.resize(["alpha", "beta"], len(task))
    scaled = [{"name": name, "scale": (1, 1 + scenario.steps)} for name in criteria]
    runs, kind = [], Kind.REFERENCE if scenario.claims else Kind.POINTWISE
    for name, scores, rewritten in (("v1", before, 0), ("v2", after, changed)):
        own = {f"{key.lower()}_score": 1 + each * scenario.steps for key, each in zip(criteria, scores, strict=True)}
        own["output_hash"] = np.arange(len(task)) + len(task) * rewritten
        if scenario.claims:
            own["unsupported_count"] = (random.random(len(task)) < scenario.claims).astype(float)
        runs.append(make_judged(scores.mean(axis=0), name=name, kind=kind, criteria=scaled, columns=columns | own))
    return runs


def regression_rate(scenario, trials, seed=0):
    random = np.random.default_rng(seed)
    verdicts = [compare(*make_runs(scenario, random), GateOptions()).verdict for _ in range(trials)]
    return verdicts.count(Conclusion.REGRESSION) / trials


def changed_rows_rate(changed, trials, steps=9, noise=0.14, wrecked=0, blunders=0):
    """The share of regressions when so many rows change, of which `wrecked` fall from 7 or more of 10 to the lowest.

    Unchanged rows play no part in the verdict, so this calls the gate's test directly, which is far quicker.
    `blunders` is the share of outputs, in either version, that get the lowest score by chance.
    """
    random = np.random.default_rng(changed)
    levels = random.normal(0.6, 0.15, (trials, changed)) + random.normal(0, noise, (2, trials, changed))
    levels[random.random(levels.shape) < blunders] = 0
    levels[0, :, :wrecked], levels[1, :, :wrecked] = random.uniform(6 / 9, 1, (trials, min(wrecked, changed))), 0
    measure = Measure(*np.round(levels.clip(0, 1) * steps) / steps, np.ones(changed, bool), 1 / steps)
    return np.mean([fell(trial, np.ones(changed), measure.noise) for trial in measure.change])


def red_versions(levels, spread, random, rows=120):
    """For each version after the first, whether it goes red against the accepted ones. All its outputs are new."""
    difficulty, accepted, options = random.normal(0, 0.08, rows), [], GateOptions()
    for number, level in enumerate(levels):
        run = make_judged((level + difficulty + random.normal(0, spread, rows)).clip(0, 1), name=f"v{number}")
        red = False
        if accepted:
            red = compare(accepted[-1], run, options).verdict is Conclusion.REGRESSION
            red = red or find_slide(accepted, run, options) is not None
            yield red
        if not red:
            accepted.append(run)


def print_runs(trials):
    print("| runs | called a regression |\n|---|---|")
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        print(f"| {name} | {regression_rate(scenario, trials, seed):.1%} |", flush=True)


def print_changed(trials):
    print(f"| changed rows | {' | '.join(map(str, CHANGED))} |\n|---{'|---' * len(CHANGED)}|")
    for name, fields in CHANGED_SCENARIOS.items():
        rates = [f"{changed_rows_rate(changed, 5 * trials, **fields):.1%}" for changed in CHANGED]
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


def print_slides(trials):
    print("| 120 rows | standard deviation of a score: 0.12 | of a difference: 0.12 |\n|---|---|---|")
    lines = {}
    for spread in (0.12, 0.12 / 2**0.5):
        random = np.random.default_rng(0)
        level = np.array([list(red_versions([0.6] * 51, spread, random)) for _ in range(trials // 10)])
        lines.setdefault("no change: versions that go red", []).append(level.mean())
        lines.setdefault("no change: histories with at most 2 red of 50", []).append((level.sum(axis=1) <= 2).mean())
        for step in (0.015, 0.005):
            levels = 0.6 - step * np.arange(round(0.06 / step) + 1)
            first = [_first(red_versions(levels, spread, random)) for _ in range(trials // 4)]
            for words, last in (("before the loss reaches", len(levels) - 2), ("by a loss of", len(levels) - 1)):
                name = f"each {step} lower: red {words} 0.06"
                lines.setdefault(name, []).append(np.mean(np.array(first) <= last))
    for name, rates in lines.items():
        print(f"| {name} | {rates[0]:.1%} | {rates[1]:.1%} |")


def _first(reds):
    return next((number for number, red in enumerate(reds, 1) if red), np.inf)


def main():
    tables = {"runs": print_runs, "changed": print_changed, "slides": print_slides}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--table", choices=tables)
    arguments = parser.parse_args()
    for name in [arguments.table] if arguments.table else tables:
        tables[name](arguments.trials)


if __name__ == "__main__":
    main()
