"""How often the gate calls a regression on synthetic runs: with no true change, and with a known drop.

python -m judge_pipeline_tests.benchmarks.gate_simulation [--trials N]
"""

import argparse
from dataclasses import dataclass

import numpy as np

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.records import Conclusion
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


SCENARIOS = {
    **{f"{tasks} tasks": Scenario(tasks) for tasks in (5, 10, 20, 30, 50, 200)},
    "50 tasks, pass or fail": Scenario(50, steps=1),
    "200 tasks, 5% of outputs changed": Scenario(200, rejudged=0.05),
    "50 prompts x 5 samples": Scenario(50, samples=5),
    "50 prompts x 5 samples, if taken as independent": Scenario(50, samples=5, clustered=False),
    "6,000 tasks (normal approximation)": Scenario(6000),
    "50 tasks, ten slices": Scenario(50, samples=2, categories=5, ten_slices=True),
    "200 tasks, ten slices": Scenario(200, samples=2, categories=5, ten_slices=True),
    "500 tasks in 100 categories, pass or fail": Scenario(500, steps=1, categories=100),
    "200 tasks, all down 0.05": Scenario(200, drop=0.05),
    "200 tasks, one category of ten down 0.3, the rest up": Scenario(200, categories=10, category_drop=0.3),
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
    after = np.where(random.random(len(task)) < scenario.rejudged, judge(difficulty + shift), before)
    columns = {"category": category.astype(str)} | ({"task_hash": task} if scenario.clustered else {})
    if scenario.ten_slices:
        columns["model"] = np.resize(["alpha", "beta"], len(task))
    scaled = [{"name": name, "scale": (1, 1 + scenario.steps)} for name in criteria]
    return [
        make_judged(
            scores.mean(axis=0),
            name=name,
            criteria=scaled,
            columns=columns
            | {f"{key.lower()}_score": 1 + each * scenario.steps for key, each in zip(criteria, scores, strict=True)},
        )
        for name, scores in (("v1", before), ("v2", after))
    ]


def regression_rate(scenario, trials, seed=0):
    random = np.random.default_rng(seed)
    verdicts = [compare(*make_runs(scenario, random), GateOptions()).verdict for _ in range(trials)]
    return verdicts.count(Conclusion.REGRESSION) / trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print("| runs | called a regression |\n|---|---|")
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        print(f"| {name} | {regression_rate(scenario, trials, seed):.1%} |", flush=True)


if __name__ == "__main__":
    main()
