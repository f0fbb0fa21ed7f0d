"""From settings to a run, with every check that can be made before the first paid call."""

import hashlib
import re
import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import pandas as pd

from judge_pipeline.analysis.audit.label_file import read_labels
from judge_pipeline.analysis.gate.hard_gates import held_outputs, minimums
from judge_pipeline.datasets.samples import SAMPLES
from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.datasets.source import Source, open_source
from judge_pipeline.datasets.text import storable
from judge_pipeline.engine import provenance
from judge_pipeline.engine.checkpoint import Checkpoint, checkpoint_path
from judge_pipeline.engine.columns_read import ColumnsRead
from judge_pipeline.engine.history import place
from judge_pipeline.engine.judging.budget import price_of
from judge_pipeline.engine.stores import UNNAMED, Stores
from judge_pipeline.engine.texts import RunTexts
from judge_pipeline.errors import UserError
from judge_pipeline.files import REPORT_SUFFIXES, RESULT_SUFFIXES, check_apart, check_writable, without_credentials
from judge_pipeline.judges.model import NO_PROVIDER, ModelFacts
from judge_pipeline.judges.providers.prices import AT_HALF, BATCH
from judge_pipeline.judges.selection import open_provider
from judge_pipeline.scorers.selection import choose_judge, model_for
from judge_pipeline.scorers.spec import JudgeSpec
from judge_pipeline.settings import Settings
from judge_pipeline.store.records import Run, Status


@dataclass(frozen=True)
class Launch:
    run: Run
    source: Source
    dataset: Dataset
    baseline: Run | None
    """As far as it is known at the launch."""
    model_facts: ModelFacts


def prepare(settings: Settings, stores: Stores, default_baseline: bool, source: Source | None = None) -> Launch:
    """Work out which run the settings mean, and store nothing. Invalid rows are left for the caller to report.

    `source` takes the place of the input files.
    """
    if not (settings.input or source):
        raise UserError("There is nothing to judge. Name a dataset file with --input.")
    settings = locate_files(settings)
    _check_batches(settings, provider=model_for(settings)[0])
    _check_outputs(settings)
    _check_gate(settings)
    source = source or open_source(settings)
    dataset = source.scan()
    judge = choose_judge(settings, dataset)
    dataset = ColumnsRead(judge).add_to(dataset, source, settings.skip_invalid)
    provider = open_provider(judge, settings)
    price_of(provider.price, judge, settings)
    if settings.labels:
        read_labels(settings, dataset.kind)
    if settings.output and not dataset.errors:
        Checkpoint(settings.output, judge).entries(dataset.manifest["content_hash"])
    name = storable(settings.run_name or _default_name(settings, source))
    now = datetime.now(UTC)
    run = Run(
        id=_run_id(settings, name, dataset, judge),
        experiment=settings.experiment,
        name=name,
        status=Status.RUNNING,
        created_at=now,
        launched_at=now,
        kind=dataset.kind,
        fingerprint=dataset.fingerprint,
        columns=dataset.columns,
        rows=len(dataset.manifest),
        settings=settings,
        judge=judge,
        versions=provenance.versions(),
        git_commit=provenance.git_commit(),
        unanswered=dataset.unanswered,
    )
    run = replace(run, blocked=run.gated)
    run = _afresh(run, stores) if settings.no_reuse else run
    minimums(run, settings)
    if not dataset.errors:
        held_outputs(dataset.manifest, dataset.kind, settings.subject)
    run = place(run, stores, default_baseline)
    baseline = stores.main().runs.get(run.baseline_id) if run.baseline_id else None
    facts = open_provider(judge, settings, stores.of(run).runs.last_sent(judge)).facts
    return Launch(run, source, dataset, baseline, facts)


def register(launch: Launch, stores: Stores) -> Run:
    """Record the run and, if asked, its text. What comes back keeps this launch's settings, credentials included."""
    store = stores.of(launch.run, create=True)
    stored = store.runs.launch(launch.run)
    store.ledger.show_life(stored.id)
    for other in store.runs.waiting() if stored.settings.input else ():
        replaced = (other.full_name, other.settings.input) == (stored.full_name, stored.settings.input)
        if replaced and other.status is Status.WAITING and other.fingerprint != stored.fingerprint:
            store.runs.update(other.id, status=Status.OVERWRITTEN)  # so that later versions do not wait for it
    if launch.run.settings.keep_text and not launch.dataset.errors:
        RunTexts(launch.run, store, launch.source).keep(launch.dataset.manifest)
    return replace(stored, settings=launch.run.settings)


def locate_files(settings: Settings) -> Settings:
    """Absolute paths, since the run may be resumed from anywhere. A sample brings its own criteria."""
    sample = SAMPLES.get(settings.input) if isinstance(settings.input, str) else None
    if sample and not Path(sample.name).is_file():
        criteria = settings.criteria or Settings.parse({"criteria": list(sample.criteria)}).criteria
        settings = settings.model_copy(update={"input": sample.path, "criteria": criteria})
    return settings.with_paths(lambda path: path if "://" in path else str(Path(path).expanduser().absolute()))


def _default_name(settings: Settings, source: Source) -> str:
    stems = dict.fromkeys(PurePosixPath(without_credentials(path)).stem for path in settings.inputs or [source.name])
    return "+".join(stems)[:255] + "-sample" * bool(settings.sample)


def _check_outputs(settings: Settings) -> None:
    taken = settings.files_read
    for path, suffixes in (
        (settings.output, RESULT_SUFFIXES),
        (settings.report, REPORT_SUFFIXES),
        (settings.junit, ()),
    ):
        if path:
            check_apart(path, *taken)
            check_writable(path, suffixes)
            taken.append(path)
    if settings.output and not (settings.resume or settings.dry_run):
        checkpoint = checkpoint_path(settings.output)
        if checkpoint.exists():
            raise UserError(
                f"{checkpoint} holds an unfinished run. Add --resume to go on with it, or delete it to start again."
            )


def _check_batches(settings: Settings, provider: str) -> None:
    if settings.batch_api and provider not in (*AT_HALF[BATCH], NO_PROVIDER):
        offering = ", ".join(AT_HALF[BATCH])
        raise UserError(f"--batch-api works with the providers {offering}. Leave it out for {provider}.")


def _check_gate(settings: Settings) -> None:
    if settings.early_stop and not settings.baseline:
        raise UserError("--early-stop needs a run to compare with. Add --baseline RUN.")
    if settings.fail_on_regression and not (settings.baseline or settings.experiment):
        raise UserError("fail_on_regression needs a run to compare with. Set `experiment` or `baseline`.")


def _run_id(settings: Settings, name: str, dataset: Dataset, judge: JudgeSpec) -> str:
    reading = ("id" in dataset.columns, settings.sampling, bool(dataset.errors))
    identity = (settings.experiment, name, dataset.fingerprint, reading, judge.digest, *_marks(dataset))
    words = (re.sub(r"[^A-Za-z0-9_]+", "-", word)[:32].strip("-") for word in (settings.experiment or UNNAMED, name))
    return "-".join([*filter(None, words), hashlib.sha256(ascii(identity).encode()).hexdigest()[:10]])


def _marks(dataset: Dataset) -> list[object]:
    """What the gate reads and the fingerprint leaves out: a hash of each such column in use, and the missing tasks."""
    columns = (dataset.manifest[name] for name in ("must_pass", "tags") if name in dataset.manifest)
    hashes = [int(pd.util.hash_pandas_object(column).sum()) for column in columns if column.any()]
    return [*hashes, *map(tuple, dataset.unanswered)]


def _afresh(run: Run, stores: Stores) -> Run:
    """A new id, unless an unfinished run that was itself judged afresh is being resumed."""
    prefix = run.id[:-10] + hashlib.sha256(run.id.encode()).hexdigest()[:10]
    if run.settings.resume:
        earlier = stores.of(run).runs.starting_with(prefix)
        if earlier and (earlier[-1].status is not Status.COMPLETE or earlier[-1].verdict is None):
            return replace(run, id=earlier[-1].id)
    return replace(run, id=f"{prefix}-{secrets.token_hex(3)}")
