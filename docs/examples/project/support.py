"""A project's own assets, with the judge and its gate in between."""

import dagster as dg
import pandas as pd

from judge_pipeline.dagster import judge_definitions

ANSWERS = {
    "How do I reset my password?": "Open Settings, choose Security, and reset your password there.",
    "Can I change my delivery address?": "Yes. You can change the delivery address until the order ships.",
    "When is my refund paid?": "Your refund is paid within five days of the return arriving.",
    "Do you ship to Norway?": "We ship to Norway, and delivery takes about a week.",
    "How do I cancel my plan?": "Open Billing and choose Cancel plan. It ends with the current month.",
}


class AnswersConfig(dg.Config):
    careless: bool = False


@dg.asset
def answers(config: AnswersConfig) -> pd.DataFrame:
    """In place of these synthetic answers, run your own system."""
    rows = [{"question": asked, "answer": "No idea." if config.careless else text} for asked, text in ANSWERS.items()]
    return pd.DataFrame(rows)


@dg.asset(ins={"judged": dg.AssetIn(["support", "judged_rows"])}, deps=[["support", "comparison"]])
def release(judged: pd.DataFrame) -> dg.MaterializeResult:
    """It depends on `support/comparison`, so it runs only if the gate passes."""
    return dg.MaterializeResult(metadata={"mean score": float(judged["overall_score"].mean())})


@dg.definitions
def defs() -> dg.Definitions:
    judge = judge_definitions("support", upstream=answers, fail_on_regression=True)
    return dg.Definitions.merge(dg.Definitions(assets=[answers, release]), judge)
