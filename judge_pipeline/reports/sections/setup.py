"""The sections on how a run was set up."""

import json

from judge_pipeline.datasets.cases import Kind
from judge_pipeline.files import without_credentials
from judge_pipeline.reports.sections.blocks import Facts, Section, Table
from judge_pipeline.reports.sections.wording import counted, excerpt
from judge_pipeline.scorers.registry import definitions_in
from judge_pipeline.store.records import Run


def run_section(run: Run) -> Section:
    judge, settings = run.judge, run.settings
    sample = f", sampled with seed {settings.seed}" if settings.sample else ""
    order = "both, averaged" if judge.mitigate_bias else "A first, then B"
    facts = [
        ("run", run.id),
        ("name", run.full_name),
        ("status", run.status.spoken + (f" ({run.stop_reason})" if run.stop_reason else "")),
        ("dataset", f"{counted(run.rows, f'{run.kind} row')}{sample}"),
        ("judge", judge.label),
        ("answered as", ", ".join(run.reported_models) if run.reported_models != (judge.model,) else None),
        ("order of outputs", order if run.kind is Kind.PAIRWISE else None),
        ("instructions", excerpt(judge.instructions)),
    ]
    asked = {each.name: each.description for each in judge.criteria}
    asked |= {each.name: each.description or each.describe() for each in definitions_in(judge)}
    criteria = [[each.name, f"{each.weight:g}", each.scale, excerpt(asked[each.name])] for each in run.criteria]
    return Section("How it was judged", [Facts(facts), Table(["criterion", "weight", "scale", "question"], criteria)])


def reproducibility_section(run: Run) -> Section:
    """The judge's endpoint and the folder of the file stay out, since reports get shared."""
    judge = run.judge
    asked = judge.model_dump(include={"temperature", "max_tokens", "reasoning_effort"})
    sent = (f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in (run.sent or asked).items())
    facts = [
        ("created", f"{run.created_at:%Y-%m-%d %H:%M} UTC"),
        ("file", ", ".join(map(_file_name, run.settings.inputs))),
        ("questions", _file_name(run.settings.questions or "")),
        ("dataset fingerprint", run.fingerprint),
        ("columns", ", ".join(role if role == name else f"{role}={name}" for role, name in run.columns.items())),
        ("prompt version", judge.prompt_version),
        ("judge digest", judge.digest),
        ("settings sent" if run.sent else "settings", ", ".join(sent)),
        ("git commit", run.git_commit),
        ("versions", ", ".join(f"{name} {version}" for name, version in run.versions.items())),
    ]
    return Section("Reproducibility", [Facts(facts)])


def _file_name(path: str) -> str:
    return without_credentials(path).replace("\\", "/").rpartition("/")[2]
