"""An agent's day as a LangGraph state machine."""
