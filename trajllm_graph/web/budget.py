"""The money that all visitors together may spend on the server's model."""

import logging
from pathlib import Path
from typing import Any

from werkzeug.exceptions import Forbidden

from trajllm_graph.api import simulate
from trajllm_graph.errors import InputError, TrajLLMError
from trajllm_graph.llm.budget import price_of, read_ledger
from trajllm_graph.settings import Settings, validated
from trajllm_graph.web.options import ServerOptions


class SharedBudget:
    """Each run is given all that is left as its hard limit, so only one runs at a time."""

    def __init__(self, options: ServerOptions) -> None:
        self._model: dict[str, Any] = options.model_dump(include={"model", "base_url", "price"})
        self.left = options.budget or 0.0
        if options.model and price_of(validated(Settings, self._model, "Options")) is None:
            raise InputError(
                f"No price is known for the model {options.model!r}, so no budget can hold. "
                "Give --price PROMPT REPLY, in dollars for a million tokens (0 0 if it is free)."
            )

    def describe(self) -> dict[str, Any] | None:
        return {"name": self._model["model"], "dollars_left": self.left} if self._model["model"] else None

    def check(self) -> None:
        if not self._model["model"]:
            raise Forbidden("This server has no model. Whoever starts it can give one with --model and --budget.")
        if self.left <= 0:
            raise Forbidden("This server's budget for the model is spent.")

    def simulate(self, out: Path, **arguments: Any) -> None:
        """Run with the model, and charge all that it may have cost, however it ends."""
        try:
            simulate(out=out, budget=self.left, **self._model, **arguments)
        except TrajLLMError as error:  # its message is for the server's owner, and may hold the model's address
            logging.getLogger(__name__).warning("A run with the model stopped: %s", error)
            cause = "what is left of the budget is too little" if "--budget" in str(error) else "the model failed"
            raise TrajLLMError(f"The simulation stopped because {cause}.") from error
        finally:
            self.left = max(self.left - read_ledger(out / "llm").dollars, 0.0)
