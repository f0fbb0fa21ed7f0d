"""A verdict in a line."""

from judge_pipeline.analysis.gate.verdict import Result, Verdict
from judge_pipeline.reports.sections.blocks import Section, Text, Tone

TONES = {Result.FAILED: Tone.BAD, Result.UNKNOWN: Tone.WARNING, Result.PASSED: Tone.GOOD, Result.SKIPPED: Tone.PLAIN}
WORDS = {Result.FAILED: "failed", Result.UNKNOWN: "not passed", Result.PASSED: "passed", Result.SKIPPED: "not applied"}


def tone_of(verdict: Verdict) -> Tone:
    return TONES[verdict.deciding[0].result]


def verdict_line(verdict: Verdict, enforced: bool = True) -> str:
    """`enforced` is false where a verdict that does not pass leaves the exit code at 0."""
    outcome = WORDS[verdict.deciding[0].result] + ("" if enforced or verdict.passed else ", but not enforced")
    label = "" if verdict.label == "passed" else f" ({verdict.label})"
    return f"gate: {outcome}{label}. {' '.join(verdict.reasons)}"


def verdict_section(verdict: Verdict, enforced: bool) -> Section:
    return Section("", [Text(verdict_line(verdict, enforced), tone_of(verdict))])
