"""The simulator, as LangGraph state machines. Start with `shard_day`, which has `agent_day` inside it."""
