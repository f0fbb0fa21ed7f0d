"""Two equal models, one of which pads its answers, before judges that like length in different ways.

python -m judge_pipeline_tests.benchmarks.length_control_simulation
"""

import numpy as np

from judge_pipeline.analysis.summary.length_control import length_controlled_win_rates

TASTES = {
    "each character": lambda own, other: (own - other) / 300,
    "the ratio": lambda own, other: 2 * np.log(own / other),
    "up to a point": lambda own, other: 1.8 * np.tanh((own - other) / 400),
}
PADDINGS = {
    "every answer": lambda random, pairs: random.uniform(100, 600, pairs),
    "half of them": lambda random, pairs: random.uniform(400, 1400, pairs) * (random.random(pairs) < 0.5),
}


def simulate(taste, padding, seed, pairs=1000, lead=0.0):
    """The padded model's raw win rate, and its controlled one. `lead` is its true merit, in log odds."""
    random = np.random.default_rng(seed)
    own, other = random.lognormal(np.log(500), 0.4, (2, pairs))
    own += PADDINGS[padding](random, pairs)
    wins = (lead + TASTES[taste](own, other) + random.logistic(size=pairs) > 0).astype(float)
    models = np.zeros(pairs, dtype=np.intp)
    return wins.mean(), length_controlled_win_rates(models, wins, own, other, np.arange(pairs), 1)[0]


def main():
    print(
        "| Judge likes | Padded | Raw | Controlled | Within 4 points of 50% | Interval holds 50% |\n" + "|---" * 6 + "|"
    )
    for taste in TASTES:
        for padding in PADDINGS:
            raw, estimates = zip(*(simulate(taste, padding, seed) for seed in range(500)), strict=True)
            values = np.array([each.value for each in estimates])
            held = np.mean([each.ci[0] <= 0.5 <= each.ci[1] for each in estimates])
            figures = (np.mean(raw), values.mean(), np.mean(np.abs(values - 0.5) <= 0.04), held)
            print(f"| {taste} | {padding} | " + " | ".join(f"{each:.1%}" for each in figures) + " |")


if __name__ == "__main__":
    main()
