"""The planners that ask a model: `llm-day`, `llm-step` and `llm-shared`."""
