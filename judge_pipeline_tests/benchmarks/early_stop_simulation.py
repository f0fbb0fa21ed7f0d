"""The calls that early stopping needs on synthetic runs, and how often it agrees with the full run's gate.

python -m judge_pipeline_tests.benchmarks.early_stop_simulation [--trials N]
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np

from judge_pipeline.analysis.comparison.compare import compare
from judge_pipeline.analysis.comparison.early_stop import EarlyStop
from judge_pipeline.settings import GateOptions
from judge_pipeline.store.records import PENDING, JudgedRun, Status
from judge_pipeline_tests.support.factories import gate, make_judged


@dataclass(frozen=True)
class Scenario:
    change: float
    spread: float = 0.2
    harm: float = 0
    """The change in the first 2% of the rows, if it differs from the rest."""
    harm_is_category: bool = False
    reused: float = 0
    failing: float = 0
    min_effect: float = 0
    rows: int = 5000


SCENARIOS = {
    "drop of 0.10": Scenario(-0.10),
    "drop of 0.05": Scenario(-0.05),
    "drop of 0.006, at the edge of significance": Scenario(-0.006),
    "no change": Scenario(0),
    "no change, `--min-effect 0.05`": Scenario(0, min_effect=0.05),
    "gain of 0.05": Scenario(0.05),
    "gain of 0.05, and 2.5% of rows fail": Scenario(0.05, failing=0.025),
    "2% of rows drop 0.6, the rest are level": Scenario(0, spread=0, harm=-0.6),
    "2% of rows drop 0.6, the rest gain 0.008 with little noise": Scenario(0.008, spread=0.02, harm=-0.6),
    "a category of 2% drops 0.3, the rest gain 0.05": Scenario(0.05, harm=-0.3, harm_is_category=True),
    "95% reused, the rest drop 0.2": Scenario(-0.2, reused=0.95),
    "98% reused, the rest drop 0.04, at the edge of significance": Scenario(-0.04, reused=0.98),
}


def make_runs(scenario, random, seed):
    """Each row's change is drawn first, then a baseline score that leaves room for it, so nothing is clipped."""
    harmed = (np.arange(scenario.rows) < 0.02 * scenario.rows) & bool(scenario.harm)
    reused = random.random(scenario.rows) < scenario.reused
    change = random.normal(np.where(harmed, scenario.harm, scenario.change), scenario.spread).clip(-1, 1) * ~reused
    before = random.uniform((-change).clip(min=0), 1 - change.clip(min=0))
    after = np.where(random.random(scenario.rows) < scenario.failing, np.nan, before + change)
    columns = {"category": np.where(harmed, "rare", "common")} if scenario.harm_is_category else {}
    baseline = make_judged(before, columns=columns)
    columns |= {"reused": reused, "output_hash": baseline.rows["output_hash"].where(reused, -1)}
    return baseline, make_judged(after, name="v2", columns=columns, settings={"seed": seed})


def partly_judged(full, known, status=Status.RUNNING):
    """The run as stored while only the `known` rows are finished."""
    rows = full.rows
    scores = {column: rows[column].where(known) for column in rows if "_score" in column}
    flags = {"ok": rows["ok"] & known, "reused": rows["reused"] & known, "cause": rows["cause"].where(known, PENDING)}
    return JudgedRun(replace(full.run, status=status), rows.assign(**scores | flags))


def stop_early(baseline, full, options, known=None):
    """The candidate as an early-stopping run leaves it, and the number of rows that it judged."""
    known = np.array(full.rows["reused"] if known is None else known)
    stop, calls = EarlyStop(baseline, partly_judged(full, known), options, full.run.settings.seed), 0
    for positions in stop.rounds():
        known |= full.rows["position"].isin(positions).to_numpy()
        calls += len(positions)
        if stop.settled(partly_judged(full, known)):
            return partly_judged(full, known, Status.STOPPED_EARLY), calls
    return full, calls


def measure(scenario, trials, seed=0):
    """The median calls, the trials with the full run's exit code, and those whose interval held its change."""
    random, options = np.random.default_rng(seed), GateOptions(min_effect=scenario.min_effect)
    calls, agreed, covered = [], 0, 0
    for trial in range(trials):
        baseline, full = make_runs(scenario, random, trial)
        stopped, judged = stop_early(baseline, full, options)
        early, truth = compare(baseline, stopped, options), compare(baseline, full, options)
        calls.append(judged)
        agreed += gate(early, options).exit_code == gate(truth, options).exit_code
        covered += early.ci[0] <= truth.change <= early.ci[1]
    return float(np.median(calls)), agreed, covered


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    print("| 5,000 rows | median calls | same outcome | interval holds the full change |\n|---|---|---|---|")
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        calls, agreed, covered = measure(scenario, trials, seed)
        print(f"| {name} | {calls:,.0f} | {agreed}/{trials} | {covered}/{trials} |", flush=True)


if __name__ == "__main__":
    main()
