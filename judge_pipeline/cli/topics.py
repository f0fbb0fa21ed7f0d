"""The headings under which `--help` lists a command's options."""

from typing import Any

from typer.core import TyperCommand

TOPICS = {
    "Common options": ("input", "output", "criteria", "experiment", "run_name", "resume", "config", "as_json", "help"),
    "The judge": (
        *("provider", "model", "reasoning_effort", "instructions", "mitigate_bias", "temperature", "max_tokens"),
        "context_tokens",
    ),
    "Comparing and gating": (
        *("baseline", "fail_on_regression", "min_score", "pass_mark", "min_effect", "min_coverage", "slice_by"),
        *("subject", "allow_incomparable"),
    ),
    "Cost": (
        *("dry_run", "max_cost", "batch_api", "no_wait", "service_tier", "sample", "seed", "early_stop", "no_reuse"),
        *("input_price", "output_price"),
    ),
    "Reports": ("report", "include_text", "keep_text", "junit"),
    "Reading the dataset": (
        *("column", "skip_invalid", "questions", "against", "grade", "keep_thinking", "kind", "encoding"),
    ),
    "Auditing the judge": ("labels", "label_column", "label_values"),
    "Speed and retries": ("workers", "timeout", "max_attempts", "shards"),
}
"""Each heading with the names of its options, both in the order shown. Every setting needs a place here."""


class HelpByTopic(TyperCommand):
    """A command with too many options for one list."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer has headings only through rich, whose import would make `--help` half again as slow."""
        parameters = self.get_params(ctx)
        entries = {each.name: each.get_help_record(ctx) for each in parameters}
        arguments = [each.name for each in parameters if each.param_type_name == "argument"]
        for heading, names in {"Arguments": arguments, **TOPICS}.items():
            if listed := [entries[name] for name in names if name in entries]:
                with formatter.section(heading):
                    formatter.write_dl(listed)
