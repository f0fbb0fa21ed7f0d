"""How often the search for leads names a planted cause first, and how often it names one where there is none.

python -m judge_pipeline_tests.benchmarks.leads_simulation
"""

import numpy as np
import pandas as pd

from judge_pipeline.analysis.comparison.leads import find_leads
from judge_pipeline_tests.benchmarks.measuring import print_row

TRIALS = 500
CAUSE = "language=de"


def steps(change):
    """As a judge on a scale of 1 to 10 would give it."""
    return np.round(change * 9).clip(-9, 9) / 9


# Each gets the rows of the planted group, and a draw from 0 to 1 and one of noise that a task's rows share.
PLANTED = {
    "German rows lose 0.2": lambda de, chance, noise: steps(noise - 0.2 * de),
    "the same, and all rows lose 0.1": lambda de, chance, noise: steps(noise - 0.1 - 0.2 * de),
    "half of German rows fail, and 3% of others": lambda de, chance, noise: -1.0 * (chance < 0.03 + 0.47 * de),
    "German rows lose 0.1": lambda de, chance, noise: steps(noise - 0.1 * de),
}
EVEN = {
    "all rows lose 0.1": lambda de, chance, noise: steps(noise - 0.1),
    "one row in ten fails": lambda de, chance, noise: -1.0 * (chance < 0.1),
    "three rows in ten fail": lambda de, chance, noise: -1.0 * (chance < 0.3),
    "nothing changes but noise": lambda de, chance, noise: steps(noise),
}


def simulate(drop, seed, tasks=400, rows_a_task=1):
    """The names of the leads. A tenth of the rows are German, and one other column echoes that."""
    random = np.random.default_rng(seed)
    task = np.repeat(np.arange(tasks), rows_a_task)

    def column(values, shares=None):
        return pd.Series(random.choice(values, tasks, p=shares)[task], dtype="str")

    columns = {"language": column(["en", "fr", "es", "de"], [0.6, 0.15, 0.15, 0.1])}
    de = (columns["language"] == "de").to_numpy()
    columns["region"] = column(["eu", "us", "asia"]).mask(de, "eu")
    columns |= {f"tag{size}": column([f"v{n}" for n in range(size)]) for size in (2, 3, 5, 8, 20, 50)}
    columns["latency"] = column(np.arange(1000).astype(str))
    facts = {"a failed tool call": (random.random(tasks) < 0.05)[task]}
    measures = {name: random.lognormal(6, 1, tasks).round()[task] for name in ("task length", "output length")}
    change = drop(de, random.random(tasks)[task], random.normal(0, 0.15, tasks)[task])
    return [lead.name for lead in find_leads(change, task, columns, facts, measures)]


def main():
    shapes = ((400, 1), (100, 4), (2000, 1))
    print_row("Drop", "Counted", *(f"{tasks:,} tasks of {rows}" for tasks, rows in shapes))
    for drops, counted, counts in (
        (PLANTED, "named first", lambda names: names[:1] == [CAUSE]),
        (EVEN, "any lead", bool),
    ):
        for name, drop in drops.items():
            shares = (np.mean([counts(simulate(drop, seed, *shape)) for seed in range(TRIALS)]) for shape in shapes)
            print_row(name, counted, *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    main()
