"""An experiment's order of versions: which run a launch is, where it stands, and what it is compared with.

A run's place in the order is the time of its first launch. A version that is judged again in another way, such as by
another judge, is a new run in the same place.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile

from judge_pipeline.analysis.comparison.pairing import how_judging_differs
from judge_pipeline.analysis.comparison.slide import HISTORY
from judge_pipeline.analysis.gate.decide import Baseline, NoBaseline
from judge_pipeline.analysis.gate.verdict import Verdict
from judge_pipeline.datasets.cases import Kind
from judge_pipeline.engine.stores import Stores
from judge_pipeline.environment import in_ci
from judge_pipeline.errors import UserError
from judge_pipeline.store.records import WAITING, JudgedRun, Run, Status
from judge_pipeline.store.store import Store

SILENCE = 30
"""Seconds without a sign of life after which an earlier run is no longer waited for."""
LONGEST_BATCH = 2 * 86_400
"""The same for one that waits for a batch. By then the batch has ended, and nobody has come to collect it."""
UNDER_WAY = (Status.RUNNING, Status.COMPLETE, Status.STOPPED_EARLY)
RECORD_ONE = (
    "No baseline. In CI that usually means a store that does not last, and then the gate could never fail. Point "
    "JUDGE_DB_PATH at a lasting store, and record a baseline by judging one version without fail_on_regression."
)


def place(run: Run, stores: Stores, default_baseline: bool) -> Run:
    """Give a launch its run's id, its place in the order and its baseline. Nothing is stored.

    With `default_baseline`, a run that names no baseline takes the pinned run, or else follows the order.
    """
    store = stores.of(run)
    namesakes = store.runs.named(run.experiment, run.name)
    same_version = list(takewhile(lambda each: each.fingerprint == run.fingerprint, namesakes))
    if same_version:
        run = replace(run, launched_at=same_version[0].launched_at)
    if run.settings.baseline:
        named = _named_baseline(run, stores, same_version)
        run = replace(run, baseline_id=named.id, settings=run.settings.model_copy(update={"baseline": named.id}))
    launches = [each for each in namesakes if each.id == run.id or each.id.startswith(f"{run.id}-")]
    if launches:
        run = _launched_again(run, launches[0], namesakes[0], store, default_baseline)
    if default_baseline and run.experiment and not (run.baseline_id or run.follows):
        pinned = store.runs.pinned(run.experiment)
        baseline = pinned or _last_accepted(run, store.runs.before(run))
        run = replace(run, baseline_id=baseline.id if baseline else None, follows=not pinned)
    return run


def _launched_again(run: Run, earlier: Run, latest: Run, store: Store, default_baseline: bool) -> Run:
    """The earlier run, or else a new one that reuses its judgments.

    It is new if its name has gone to another run since, so that going back to an old version is a change like any
    other. It is also new if the gate is asked another question, so that a stored verdict stays as it is.
    """
    verdict, complete = stored_verdict(earlier, store), earlier.status is Status.COMPLETE
    same_place = run.launched_at == earlier.launched_at
    resumed = not complete and (same_place or run.settings.resume)
    # A whole run that lacked a usable baseline looks for one again.
    looks_again = default_baseline and complete and verdict and not (verdict.final or verdict.passed)
    if (same_place or resumed) and not (run.baseline_id or looks_again):
        run = replace(run, baseline_id=earlier.baseline_id, follows=earlier.follows)
    if verdict and verdict.final:
        asks_another = not answers(verdict, run)
    else:  # a person's acceptance also answers only what was asked
        asks_another = earlier.waived and not _asks(run, earlier.settings.policy, earlier.baseline_id)
    if resumed or (earlier.id == latest.id and not asks_another):
        return replace(run, id=earlier.id, launched_at=earlier.launched_at)
    return replace(run, id=f"{run.id}-{int(earlier.id.removeprefix(run.id).lstrip('-') or 1) + 1}")


def _twins(run: Run, store: Store) -> list[Run]:
    """The runs of this version, which share its name and its place. Newest first."""
    return [each for each in store.runs.named(run.experiment, run.name) if each.launched_at == run.launched_at]


def move_pin_to_newest_twin(run: Run, store: Store) -> None:
    """If this version is pinned, and the newest of its runs that were judged afresh is complete."""
    twins, pinned = _twins(run, store), store.runs.pinned_ids()
    afresh = next((each for each in twins if each.settings.no_reuse), None)
    if afresh and afresh.status is Status.COMPLETE and any(each.id in pinned for each in twins):
        store.runs.pin(afresh)


def stored_verdict(run: Run, store: Store) -> Verdict | None:
    document = store.runs.verdict(run.id)
    return Verdict.model_validate_json(document) if document else None


def answers(verdict: Verdict, run: Run) -> bool:
    """Whether the verdict was decided under this launch's options, and against the baseline that it names."""
    return _asks(run, verdict.options, verdict.baseline_id)


def _asks(run: Run, policy: str, baseline_id: str | None) -> bool:
    return run.settings.policy == policy and run.settings.baseline in (None, baseline_id)


def _named_baseline(run: Run, stores: Stores, same_version: list[Run]) -> Run:
    """Names such as `pinned` are settled now, so that the run is not compared with something launched later."""
    baseline = stores.main().runs.find_baseline(run.settings.baseline or "", run, {each.id for each in same_version})
    if (baseline.kind is Kind.PAIRWISE) != (run.kind is Kind.PAIRWISE):
        raise UserError(f"The baseline {baseline.id} is {baseline.kind}, and this dataset {run.kind}. Choose another.")
    if baseline.status is Status.STOPPED_EARLY or (baseline.id == run.id and baseline.status is not Status.COMPLETE):
        raise UserError(f"The baseline {baseline.id} is not finished. Resume it to the end, or choose another.")
    return baseline


def find_baseline(run: Run, stores: Stores, wait: bool = True) -> Baseline | NoBaseline:
    """What a judged run is compared with. With `wait`, any run that may be its baseline is first left to finish."""
    fixed = stores.main().runs.get(run.baseline_id) if run.baseline_id else None
    if run.baseline_id and not fixed:
        return NoBaseline(f"The baseline {run.baseline_id} was deleted. Launch again, or name another.", expected=True)
    if run.follows and wait:
        return _followed_baseline(run, stores)
    if not fixed:
        return NoBaseline()
    return baseline_from(_once_judged(fixed, run, stores.main()) if wait else fixed, stores)


def _followed_baseline(run: Run, stores: Stores) -> Baseline | NoBaseline:
    earlier = _once_decided(run, stores.main())
    if waiting := waiting_before(run, stores.main()):
        reason = f"The version before it, {waiting.id}, waits for a batch. Collect or cancel that, and launch again."
        return NoBaseline(reason, expected=True, label=WAITING)
    serves = _last_accepted(run, earlier) or next(filter(_may_serve, earlier), None)
    if serves and serves.status is Status.STOPPED_EARLY:
        return NoBaseline(f"No baseline: {serves.id} was stopped early. Resume it, or pin a run.", expected=True)
    recorded = any(each.accepted for each in _twins(run, stores.main()))
    if serves and recorded and how_judging_differs(serves, run) and not run.accepted:
        return NoBaseline("Nothing to compare with: this version was accepted under another judge, and starts anew.")
    if serves:
        return baseline_from(serves, stores, moves=True)
    if not recorded and any(each.regressed for each in earlier):
        return NoBaseline("No baseline: the earlier runs failed their gate. Accept or pin one.", expected=True)
    if not recorded and run.settings.fail_on_regression and in_ci():
        return NoBaseline(RECORD_ONE, expected=True)
    return NoBaseline("Nothing to compare with: this is a first run.")


def waiting_before(run: Run, store: Store) -> Run | None:
    """An earlier version that may yet become the run's baseline, once its batch is collected."""
    since = takewhile(lambda each: not (each.accepted and each.id == run.baseline_id), store.runs.before(run))
    waiting = (each for each in since if each.awaits and each.status in (Status.WAITING, Status.RUNNING))
    return next((each for each in waiting if store.ledger.silence(each.id) < LONGEST_BATCH), None)


def baseline_from(baseline: Run, stores: Stores, moves: bool = False) -> Baseline:
    def earlier() -> list[JudgedRun]:
        """A drop that was accepted on purpose starts the measuring anew."""
        found = [baseline]
        for each in stores.main().runs.before(baseline):
            if len(found) == HISTORY or found[-1].waived:
                break
            if each.accepted and each.launched_at < found[-1].launched_at and not how_judging_differs(each, baseline):
                found += [each] if each.status is Status.COMPLETE else []
        return [stores.scores(each) for each in reversed(found[1:])]

    return Baseline(stores.scores(baseline), earlier, moves)


def _last_accepted(run: Run, earlier: list[Run]) -> Run | None:
    """A run of all the rows, or of the same sample, goes before any other sample."""
    accepted = [each for each in earlier if each.accepted and each.status is Status.COMPLETE]
    peers = [each for each in accepted if each.settings.sampling in (None, run.settings.sampling)]
    return next(iter(peers or accepted), None)


def _may_serve(run: Run) -> bool:
    """Where no run was accepted, an unfinished one is compared on the rows that it has."""
    failed = run.regressed or (run.blocked and run.verdict is not None and run.status is Status.COMPLETE)
    return (
        not failed
        and run.status is not Status.OVERWRITTEN
        and (run.ok > 0 or run.status in (Status.RUNNING, Status.WAITING))
    )


def _once_decided(run: Run, store: Store) -> list[Run]:
    """The runs before this one, newest first, as soon as none that could be its baseline is still being judged."""
    for _ in _polls(run, store):
        earlier = store.runs.before(run)
        since = takewhile(lambda each: not (each.accepted and each.id == run.baseline_id), earlier)
        undecided = (each for each in since if each.verdict is None and each.status in UNDER_WAY)
        if all(store.ledger.silence(each.id) > SILENCE for each in undecided):
            break
    return earlier


def _once_judged(baseline: Run, run: Run, store: Store) -> Run:
    for _ in _polls(run, store):
        if baseline.status is not Status.RUNNING or store.ledger.silence(baseline.id) > SILENCE:
            break
        baseline = store.runs.get(baseline.id) or baseline
    return baseline


def _polls(run: Run, store: Store) -> Iterator[None]:
    for poll in count(1):
        yield
        if poll % 20 == 0 and run.experiment:
            store.ledger.show_life(run.id)  # later runs are to wait for this one too
        time.sleep(0.5)
