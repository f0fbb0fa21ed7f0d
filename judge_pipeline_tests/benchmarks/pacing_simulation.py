"""How much of a provider's capacity the pacer uses, and how many requests are refused, in simulated time."""

import argparse
import math
from dataclasses import replace
from statistics import fmean

from judge_pipeline_tests.benchmarks.measuring import print_row
from judge_pipeline_tests.support.simulated import Provider, seconds_to_judge

NO_BURST = {"burst": 0, "smallest_bucket": 1}
CASES = {  # rows, and the provider
    "rate: 0.5 a second": (400, {"latency": 1, "per_second": 0.5}),
    "rate: 5 a second": (300, {"latency": 0.05, "per_second": 5}),
    "rate: 5 a second, even replies": (300, {"latency": 0.5, "per_second": 5, "jitter": 0}),
    "rate: 20 a second, 3 s replies": (3000, {"latency": 3, "per_second": 20}),
    "rate: 50 a second": (1000, {"latency": 0.5, "per_second": 50}),
    "rate: 50 a second, even replies": (1000, {"latency": 0.5, "per_second": 50, "jitter": 0}),
    "rate: 200 a second": (4000, {"latency": 0.2, "per_second": 200}),
    "rate: 480 a minute": (3000, {"latency": 1, "per_second": 8, "burst": 60}),
    "rate: 480 a minute, fixed window": (3000, {"latency": 1, "per_second": 8, "burst": 60, "fixed_window": True}),
    "rate: 600 a minute, in headers": (2000, {"latency": 1, "per_second": 10, "burst": 60, "headers": True}),
    "no burst: 1 a second": (400, {"latency": 1, "per_second": 1, **NO_BURST}),
    "no burst: 10 a second": (1000, {"latency": 1, "per_second": 10, **NO_BURST}),
    "no burst: 50 a second": (3000, {"latency": 0.5, "per_second": 50, **NO_BURST}),
    "burst of 2: 10 a second": (1000, {"latency": 1, "per_second": 10, "burst": 0}),
    "slots: 1": (300, {"latency": 1, "slots": 1}),
    "slots: 4": (1000, {"latency": 1, "slots": 4}),
    "slots: 16": (2000, {"latency": 1, "slots": 16}),
    "slots: 64": (3000, {"latency": 1, "slots": 64}),
    "slots: 256": (3000, {"latency": 1, "slots": 256}),
    "slots: 1,024": (10_000, {"latency": 1, "slots": 1024}),
    "short run: 200 rows, 5 s replies": (200, {"latency": 5}),
    "queue: one at a time": (300, {"latency": 5, "parallel": 1}),
    "queue: one at a time, uneven replies": (300, {"latency": 5, "parallel": 1, "jitter": 0.8}),
    "queue: 8 at a time": (1000, {"latency": 3, "parallel": 8}),
    "queue: 256 at a time": (5000, {"latency": 3, "parallel": 256}),
    "noise: 1% refused at any speed": (5000, {"latency": 1, "noise": 0.01}),
    "noise: 7% refused at any speed": (5000, {"latency": 1, "noise": 0.07}),
    "noise: 20% refused at any speed": (5000, {"latency": 1, "noise": 0.2}),
}


def simulate(rows, provider, earlier_runs):
    """Seconds, the share of the capacity used, the share of requests refused, and the longest wait for a reply."""
    before = None
    for number in range(earlier_runs):
        seconds_to_judge(rows, earlier := replace(provider, seed=-1 - number - 10 * provider.seed), after=before)
        before = earlier
    seconds = seconds_to_judge(rows, provider, after=before)
    at_once = min(provider.slots, provider.parallel) / (provider.latency * math.exp(provider.jitter**2 / 2))
    used = rows / seconds / (provider.per_second or at_once)
    return seconds, used, provider.refused / (rows + provider.refused), provider.slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--round-trips", nargs="+", type=float, default=[0.002, 0.05], help="Of the network.")
    parser.add_argument("--only", nargs="+", default=[""], help="The start of a case's name.")
    parser.add_argument("--earlier-runs", type=int, default=0, help="Against the same provider.")
    options = parser.parse_args()
    print_row("", *(f"{1000 * each:g} ms away: seconds, used, refused, longest wait" for each in options.round_trips))
    for name, (rows, settings) in CASES.items():
        if name.startswith(tuple(options.only)):
            cells = []
            for round_trip in options.round_trips:
                providers = (Provider(**settings, distance=round_trip / 2, seed=seed) for seed in range(options.seeds))
                results = (simulate(rows, each, options.earlier_runs) for each in providers)
                seconds, used, refused, waits = zip(*results, strict=True)
                cells.append(f"{fmean(seconds):.1f}, {fmean(used):.0%}, {fmean(refused):.1%}, {max(waits):.0f}")
            print_row(name, *cells)


if __name__ == "__main__":
    main()
