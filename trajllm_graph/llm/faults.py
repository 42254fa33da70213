"""What can go wrong in a call, sorted by what to do about it."""

import email.utils
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any

from trajllm_graph.errors import RunStopped
from trajllm_graph.text import one_line

# Not "exceeded your current quota", which Gemini also says of a limit that lasts a minute.
_SPENT_QUOTA = re.compile("insufficient_quota|billing_hard_limit|PerDay")
_BAD_PROMPT = re.compile("context.(length|size|window)|prompt is too long|content_(filter|policy)|invalid_prompt")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # Gemini's Retry-After, in the body


class Fault(Exception):
    """A call got no reply. `billable` says that the server may have done the work, and may charge for it."""

    billable = False


class Transient(Fault):
    """The server may reply later."""

    def __init__(self, cause: str, status: int = 0, retry_after: float | None = None, billable: bool = False) -> None:
        super().__init__(cause)
        self.status, self.retry_after, self.billable = status, retry_after, billable
        self.unreachable = cause == "no connection" or status in (502, 503, 504)


class Rejected(Fault):
    """The server will never answer this prompt, though it may answer others."""


class Unsupported(Fault):
    """The server refuses the named part of a request, and may answer without it."""


class Refused(RunStopped):
    """The server will answer nothing that is asked in this way: the key, the model or the address is wrong."""

    complaint = ""  # its words, if it found the request itself invalid


def classify(error: Exception, where: str, secrets: Iterable[str], key_withheld: bool = False) -> Exception:
    """A provider's error as a `Fault` or `RunStopped`, with no secret in its message."""
    if isinstance(error, Fault | RunStopped):
        return error
    body = getattr(error, "body", None)
    said, details = one_line(redacted(_message(body) or str(error), secrets))[:400], f"{error} {body}"
    status = getattr(error, "status_code", None)
    if not isinstance(status, int):
        names = _class_names(error)
        cause = "timeout" if "Timeout" in names else "no connection" if "Connect" in names else said
        return Transient(cause, billable=not re.search("ConnectError|ConnectTimeout|ConnectionRefused", names))
    if status == 402 or _SPENT_QUOTA.search(details):
        return RunStopped(f"The account's quota for {where} is spent. Add credit with the provider, or wait a day.")
    if status in (408, 409, 429) or status >= 500:
        headers = getattr(getattr(error, "response", None), "headers", {})
        return Transient(f"HTTP {status}", status, _retry_after(headers, details), billable=status not in (409, 429))
    if status == 413 or _BAD_PROMPT.search(details):
        return Rejected("prompt rejected")
    if status in (401, 403) and key_withheld:
        return RunStopped(
            f"This run names the {where}, which wants a key. "
            "If you trust it with yours, say so by giving that address as --base-url."
        )
    if status == 401:
        return Refused(f"The key was refused by {where}. Set OPENAI_API_KEY to a key for that server.")
    if status == 404:
        advice = "Check its name, and that --base-url ends as the server says (usually /v1)."
        return Refused(f"There is no {where}. {advice} It said: {said}")
    refusal = Refused(f"The request was refused by {where} (HTTP {status}). It said: {said}")
    refusal.complaint = redacted(details, secrets) if status in (400, 422) else ""
    return refusal


def redacted(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return text


def _message(body: Any) -> str:
    """The words in an error's body, which each server nests in its own way."""
    if isinstance(body, list):
        return " ".join(map(_message, body))
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message") or body.get("detail")):
        return _message(inner)
    return str(body or "")


def _class_names(error: BaseException | None) -> str:
    """The classes of an error and of its causes. Each provider's SDK has its own, with much the same names."""
    if error is None:
        return ""
    return " ".join([*(kind.__name__ for kind in type(error).__mro__), _class_names(error.__cause__)])


def _retry_after(headers: Mapping[str, str], details: str) -> float | None:
    """Seconds to wait, from a number or a date."""
    delay = _RETRY_DELAY.search(details)
    value = headers.get("retry-after", delay[1] if delay else "")
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        date = email.utils.parsedate_tz(value)
        return email.utils.mktime_tz(date) - time.time() if date else None
