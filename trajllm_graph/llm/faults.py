"""What can go wrong in a call, sorted by what to do about it."""

import email.utils
import time
from collections.abc import Mapping

from trajllm_graph.errors import RunStopped
from trajllm_graph.text import one_line

_SPENT_QUOTA = ("insufficient_quota", "exceeded your current quota", "billing_hard_limit")
_THIS_PROMPT = (
    "context length",
    "context_length",
    "context size",
    "content_filter",
    "content_policy",
    "invalid_prompt",
)


class Transient(Exception):
    """The server gave no reply, and may give one later."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.status, self.retry_after = status, retry_after

    @property
    def timed_out(self) -> bool:
        return str(self) == "timeout"

    @property
    def unreachable(self) -> bool:
        return str(self) == "no connection" or self.status in (502, 503, 504)


class Rejected(Exception):
    """The server will never answer this prompt, though it may answer others."""


class Refused(RunStopped):
    """The server will answer nothing that is asked in this way: the key, the model or the address is wrong."""


def classify(error: Exception, where: str, secrets: tuple[str, ...] = ()) -> Exception:
    """A provider's error as `Transient`, `Rejected` or `RunStopped`, with no secret in its message."""
    if isinstance(error, Transient | Rejected | RunStopped):
        return error
    said, details = str(error), f"{error} {getattr(error, 'body', '')}"
    for secret in filter(None, secrets):
        said = said.replace(secret, "***")
    status = getattr(error, "status_code", None)
    if not isinstance(status, int):
        names = " ".join(kind.__name__ for kind in type(error).__mro__)
        return Transient("timeout" if "Timeout" in names else "no connection" if "Connect" in names else _brief(said))
    if status == 402 or any(sign in details for sign in _SPENT_QUOTA):
        return RunStopped(f"The account's quota for {where} is spent. Add credit with the provider.")
    if status in (408, 409, 429) or status >= 500:
        headers = getattr(getattr(error, "response", None), "headers", {})
        return Transient(f"HTTP {status}", status, _retry_after(headers))
    if status == 413 or any(sign in details for sign in _THIS_PROMPT):
        return Rejected("prompt rejected")
    return Refused(_explain(status, where, _brief(said)))


def _explain(status: int, where: str, said: str) -> str:
    if status == 401:
        return f"The key was refused by {where}. Set OPENAI_API_KEY to a key for that server."
    if status == 404:
        return f"There is no {where}. Check --model, and that --base-url ends as the server says (usually /v1). {said}"
    return f"The request was refused by {where}. {said}"


def _brief(said: str) -> str:
    return one_line(said)[:300]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from a number or a date."""
    value = headers.get("retry-after", "")
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        return email.utils.mktime_tz(date) - time.time() if date else None
