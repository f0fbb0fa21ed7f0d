"""How a dataset file was read."""

from judge_pipeline.datasets.scan import Dataset
from judge_pipeline.reports.sections.blocks import Facts, Section, Text, Tone
from judge_pipeline.reports.sections.wording import counted


def dataset_section(dataset: Dataset, in_full: bool = False) -> Section:
    selected = len(dataset.manifest)
    sampled = f" ({selected:,} sampled)" if selected != dataset.rows else ""
    facts = [
        ("kind", f"{dataset.kind}, {counted(dataset.rows, 'row')}{sampled}"),
        ("columns", ", ".join(f"{role}={name}" for role, name in dataset.columns.items())),
        ("ignored columns", ", ".join(dataset.ignored) or "none"),
    ]
    problems = [Text(f"warning: {warning}", Tone.WARNING) for warning in dataset.warnings]
    if in_full:
        facts += [
            ("duplicates", f"{dataset.duplicates:,}"),
            ("missing values", ", ".join(f"{role} {count:,}" for role, count in dataset.missing.items()) or "none"),
            ("fingerprint", dataset.fingerprint),
        ]
        problems += [Text(f"error: {error}", Tone.BAD) for error in dataset.errors] or [Text("Valid.", Tone.GOOD)]
    return Section(f"Dataset {dataset.path.rpartition('/')[2]}", [Facts(facts), *problems])
