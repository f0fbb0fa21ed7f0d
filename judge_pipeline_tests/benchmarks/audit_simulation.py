"""How often the intervals of summaries, audits and leaderboards hold a known truth. Seeded and synthetic.

Run: python -m judge_pipeline_tests.benchmarks.audit_simulation [--trials N]
"""

import argparse
from dataclasses import dataclass

import numpy as np
import pandas as pd

from judge_pipeline.analysis.audit.against_labels import audit
from judge_pipeline.analysis.audit.label_file import Labels
from judge_pipeline.analysis.audit.label_values import LabelType
from judge_pipeline.analysis.stats.intervals import mean
from judge_pipeline.analysis.stats.kappa_and_ranks import kappa, spearman
from judge_pipeline.analysis.summary.leaderboard import AVERAGE_RATING, ELO_POINTS, leaderboard
from judge_pipeline.store.records import JudgedRun
from judge_pipeline_tests.support.factories import make_judged, summary_of

ROWS, LABELS = 2000, 150
STRENGTHS = {"best": 1.5, "good": 0.75, "fair": -0.75, "worst": -1.5}
SCHEDULE = {("best", "good"): 1000, ("fair", "worst"): 1000, ("good", "fair"): 200}


def holds(estimate, truth):
    low, high = estimate.ci if estimate else (-np.inf, np.inf)
    return low <= truth <= high


def width(estimate):
    return estimate.ci[1] - estimate.ci[0]


def biased_verdicts(random):
    """People give A half the rows. The judge gives it 30% of B's and takes 10% of its own: 60% in all."""
    people = random.random(ROWS) < 0.5
    return people.astype(float), (random.random(ROWS) < np.where(people, 0.9, 0.3)).astype(float)


def one_way_verdicts(random):
    people = random.random(ROWS) < 0.5
    return people.astype(float), (people | (random.random(ROWS) < 0.2)).astype(float)


def biased_scores(random):
    people = random.beta(2, 2, ROWS)
    return people, np.clip(people + 0.1 + random.normal(0, 0.15, ROWS), 0, 1)


def random_verdicts(random):
    return (random.random(ROWS) < 0.5).astype(float), (random.random(ROWS) < 0.6).astype(float)


@dataclass(frozen=True)
class Correction:
    coverage: float
    population_coverage: float
    width: float
    labels_only_width: float
    judge_coverage: float
    judge_bias: float


def corrected_coverage(draw, trials):
    """The truth is people's mean over all the run's rows. The population that those are drawn from has mean 0.5."""
    random, found = np.random.default_rng(0), []
    pairwise = draw is not biased_scores
    template = make_judged(np.zeros(ROWS), np.zeros(ROWS) if pairwise else None)
    for _ in range(trials):
        people, judge = draw(random)
        columns = {"overall_winner": np.where(judge == 1, "A", "B")} if pairwise else {"overall_score": judge}
        picked = random.choice(ROWS, LABELS, replace=False)
        table = pd.DataFrame({"id": template.rows["id"].array[picked], "value": people[picked]})
        labels = Labels("simulated", LabelType.WINNER if pairwise else LabelType.NUMERIC, table)
        result = audit(JudgedRun(template.run, template.rows.assign(**columns)), labels).corrected
        truth = people.mean()
        covered = [holds(result.estimate, each) for each in (truth, 0.5)]
        widths = [width(result.estimate), width(result.labels_only)]
        found.append([*covered, *widths, holds(result.judge, truth), result.judge.value - truth])
    return Correction(*np.mean(found, axis=0))


def _shared_tasks(random, tasks, each):
    return np.repeat(random.beta(2, 2, tasks), each), np.repeat(np.arange(tasks), each)


MEANS = {
    "5 rows, 90% of them full marks": (0.9, lambda random: (random.random(5) < 0.9, np.arange(5))),
    "15 rows of 0.8, one in ten 0": (0.72, lambda random: (0.8 * (random.random(15) < 0.9), np.arange(15))),
    "100 rows of 0.8, one in twenty 0": (0.76, lambda random: (0.8 * (random.random(100) < 0.95), np.arange(100))),
    "15 evenly spread scores": (0.5, lambda random: (random.random(15), np.arange(15))),
    "30 wins or losses": (0.6, lambda random: (random.random(30) < 0.6, np.arange(30))),
    "20 tasks of 10 like rows": (0.5, lambda random: _shared_tasks(random, 20, 10)),
    "1,000 skewed scores": (0.8, lambda random: (random.beta(4, 1, 1000), np.arange(1000))),
}


def mean_coverage(name, trials):
    random, (truth, draw) = np.random.default_rng(0), MEANS[name]
    return np.mean([holds(mean(*draw(random)), truth) for _ in range(trials)])


def kappa_coverage(rows, trials):
    """Balanced verdicts that match 90% of the time have kappa 0.8."""
    random, found = np.random.default_rng(0), []
    for _ in range(trials):
        first = random.random(rows) < 0.5
        second = first ^ (random.random(rows) < 0.1)
        found.append(holds(kappa(first.astype(float), second.astype(float), np.arange(rows)), 0.8))
    return np.mean(found)


def spearman_coverage(rows, trials):
    """Labels of 1 to 5 against scores on ten steps. The truth is taken from 400,000 rows."""
    random = np.random.default_rng(0)

    def draw(count):
        quality = random.normal(size=count)
        labels, scores = (quality + random.normal(0, 0.6, count) for _ in range(2))
        return spearman(np.clip(labels.round(), -2, 2), np.clip((2 * scores).round(), -4, 5), np.arange(count))

    truth = draw(400_000).value
    return np.mean([holds(draw(rows), truth) for _ in range(trials)])


def unbalanced_run(random):
    """`good` mostly meets the best model and `fair` the worst, so their win rates are the wrong way round."""
    pairs = np.repeat(list(SCHEDULE), list(SCHEDULE.values()), axis=0)
    lead = np.array([STRENGTHS[a] - STRENGTHS[b] for a, b in pairs])
    won = random.random(len(lead)) < 1 / (1 + np.exp(-lead))
    return make_judged(won, ~won, columns={"model_a": pairs[:, 0], "model_b": pairs[:, 1]})


def rating_coverage(tasks, trials, task_effect):
    """Five models meet in all ten pairs on each task. With `task_effect`, one draw a model decides all its games."""
    random, strengths, found = np.random.default_rng(0), np.linspace(1, -1, 5), []
    sides, task = np.tile(np.triu_indices(5, 1), tasks), np.repeat(np.arange(tasks), 10)
    draws = task if task_effect else np.arange(len(task))
    for _ in range(trials):
        form = strengths + random.gumbel(size=(len(task), 5))
        won = form[draws, sides[0]] > form[draws, sides[1]]
        for each in leaderboard(list("01234"), sides, won.astype(float), task).ratings:
            found.append(holds(each, AVERAGE_RATING + ELO_POINTS * strengths[int(each.model)]))
    return np.mean(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print(f"Corrected estimate: {ROWS:,} rows, {LABELS} labels, {trials:,} trials")
    for draw in (biased_verdicts, one_way_verdicts, biased_scores, random_verdicts):
        found = corrected_coverage(draw, trials)
        print(
            f"  {draw.__name__}: bias {found.judge_bias:+.3f}, covers {found.coverage:.1%} "
            f"(the population's mean: {found.population_coverage:.1%}; the judge's own: {found.judge_coverage:.1%}), "
            f"width {found.width:.3f} against {found.labels_only_width:.3f} from the labels alone"
        )
    print("Coverage of other intervals")
    for name in MEANS:
        print(f"  mean, {name}: {mean_coverage(name, trials):.1%}")
    for rows in (20, 150):
        print(
            f"  {rows} rows: kappa {kappa_coverage(rows, trials):.1%}, Spearman {spearman_coverage(rows, trials):.1%}"
        )
    for tasks in (5, 100):
        apart, together = (rating_coverage(tasks, trials // 4, effect) for effect in (False, True))
        print(f"  ratings, {tasks} tasks: {apart:.1%}; with a model's games on a task alike: {together:.1%}")
    print("Unbalanced schedule")
    summary = summary_of(unbalanced_run(np.random.default_rng(0)))
    for each in summary.leaderboard.ratings:
        planted = AVERAGE_RATING + ELO_POINTS * STRENGTHS[each.model]
        print(
            f"  {each.model}: planted {planted:.0f}, rated {each.rating:.0f} "
            f"[{each.ci[0]:.0f}, {each.ci[1]:.0f}], raw win rate {summary.models[each.model].win_rate.value:.1%}"
        )


if __name__ == "__main__":
    main()
