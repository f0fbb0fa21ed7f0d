"""Why litellm sent no request. It gives such errors an HTTP status of its own, mostly 500."""

import re
from collections.abc import Sequence

from judge_pipeline.judges.failures import Cause, JudgeFailure
from judge_pipeline.judges.providers.exchange import Request
from judge_pipeline.judges.providers.http_errors import PARAMETERS
from judge_pipeline.judges.providers.quoting import quote, reason_for

NO_KEY = re.compile(
    r"missing.{0,30}(?:api.key|credentials)|api.key.{0,40}(?:must be set|required|not set)|locate credentials"
)
PACKAGES = {"google": "google-auth"}
"""The package to install, where it is not named after its module."""


def why_unsent(chain: Sequence[BaseException], request: Request) -> JudgeFailure:
    """`chain` is litellm's error, followed by its causes."""
    for error in chain:
        if isinstance(error, ModuleNotFoundError) and error.name:
            module = error.name.partition(".")[0]
            text = f"litellm needs a package for this provider. Run pip install {PACKAGES.get(module, module)}."
            return JudgeFailure(Cause.SETUP, text, sent=False)
    message = str(chain[-1]).partition("\n")[0][:600]
    if NO_KEY.search(message.lower()):
        return JudgeFailure(Cause.KEY, "No API key is set.", sent=False)
    reason = reason_for(message, request) if "\\" not in message else None  # an escape could hide the row's text
    text = f"litellm could not send the request ({type(chain[-1]).__name__}{quote(reason)})."
    for parameter, pattern in PARAMETERS.items():
        if re.search(pattern, message.lower()):
            return JudgeFailure(Cause.PARAMETER, text, parameter=parameter, sent=False, reason=reason)
    return JudgeFailure(Cause.REJECTED, text, sent=False, reason=reason)
