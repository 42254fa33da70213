"""Turns a user's function over a plain table into a node of the graph."""

import io

import numpy as np
import pandas as pd

from trajllm_graph import plugins
from trajllm_graph.errors import InputError, blamed_on
from trajllm_graph.graph.state import Node, State, Update
from trajllm_graph.runs.stays import Stays
from trajllm_graph.runs.tables import to_frame
from trajllm_graph.schedule.progress import Choice, Position
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.schedule.tables import as_meant, entry_table, read_table, with_table
from trajllm_graph.today import Today
from trajllm_graph.vocabulary import Decider


def on_plans(node: plugins.Node) -> Node:
    def run(state: State, today: Today) -> Update:
        schedule = Schedule.of(state["schedule"])
        with blamed_on(f"The node {node.name}"):
            table = node.function(today.table(schedule), today)
            schedule = with_table(schedule, table, today.constraints, Decider.PLUGIN)
        repairs = today.constraints.enforce(schedule, np.arange(len(schedule)))
        return {"schedule": vars(schedule), "repairs": state["repairs"] + repairs}

    return run


def on_choices(node: plugins.Node) -> Node:
    def run(state: State, today: Today) -> Update:
        choice, position = Choice.of(state["choice"]), Position.of(state["position"])
        if not len(fresh := choice[~np.isin(choice.row, state["unplaced"]["row"])]):
            return {}
        now = position.minute[np.searchsorted(position.row, fresh.row)]
        table = entry_table(fresh.row, fresh.activity, fresh.category, now, fresh.until, today.constraints)
        with blamed_on(f"The node {node.name}"):
            rows, *values = read_table(node.function(table, today), today.constraints)
            if not np.array_equal(np.sort(rows), fresh.row):
                raise InputError("Return one row for each choice. To cancel one, make its activity and category home.")
        values[-1] = as_meant(rows, values[-1], fresh.until[np.searchsorted(fresh.row, rows), None], today.day)
        return {"choice": vars(choice.changed(rows, values, Decider.PLUGIN, today.people))}

    return run


def on_stays(node: plugins.Node) -> Node:
    def run(state: State, today: Today) -> Update:
        stays = to_frame(today.world.tabulator.tables(all_stays(state), today.day, all_reasons(state))["stays"])
        if (table := node.function(stays, today)) is None:
            return {}
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"The node {node.name}: Return a DataFrame or None, not {type(table).__name__}.")
        table = table.reset_index(drop=not any(table.index.names) or set(table.index.names) <= set(table))
        table.assign(date=table.get("date", today.date)).to_parquet(stored := io.BytesIO(), index=False)
        return {"tables": state["tables"] | {node.name: stored.getvalue()}}

    return run


def all_stays(state: State) -> Stays:
    """The finished days of all of a shard's cohorts, in order."""
    stays = Stays.concat([Stays.of(cohort["stays"]) for cohort in state["lived"]])
    return stays if len(state["lived"]) == 1 else stays.finished()


def all_reasons(state: State) -> list[tuple[int, int, int, str]]:
    return [reason for cohort in state["lived"] for reason in cohort["reasons"]]
