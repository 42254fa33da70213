"""Keeps users' and models' words plain text in a terminal, a prompt or a spreadsheet."""

# How a cell begins if a spreadsheet would run it. Some take the full-width signs too.
FORMULA = r"\s*[=+\-@＝＋－＠]|[\t\r\n]"  # noqa: RUF001

NOTICE = "Synthetic data from trajllm-graph: simulated people, not real ones."


def one_line(words: str) -> str:
    """Text without line breaks or control characters, so that it cannot pose as anything around it."""
    joined = " ".join(words.split())
    return joined if joined.isprintable() else "".join(filter(str.isprintable, joined))
