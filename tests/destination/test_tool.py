"""The destination tool, as any LangChain agent would call it."""

import json

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

DINNER = {"activity": "meal", "category": "restaurant", "leaving_at": "18:30"}


@pytest.fixture(scope="module")
def tool(week):
    return week.destination_tool(int(week.agents.query("age > 30").agent_id.iloc[0]))


def test_a_models_call_with_plain_arguments_gets_a_real_place(week, tool):
    assert convert_to_openai_tool(tool)["function"]["parameters"]["required"] == ["activity", "category"]
    model = GenericFakeChatModel(
        messages=iter([AIMessage("", tool_calls=[{"name": tool.name, "args": DINNER, "id": "1"}])])
    )
    graph = StateGraph(MessagesState).add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode([tool])).add_edge(START, "model").add_edge("model", "tools")
    answer = json.loads(graph.compile().invoke({"messages": "Where to eat?"})["messages"][-1].content)
    place = week.city.places.set_index("place_id").loc[answer["place_id"]]
    assert (place["name"], place["category"]) == (answer["place"], "restaurant")
    assert answer == tool.invoke(DINNER)


def test_it_sets_off_from_the_place_and_at_the_time_given(week, tool):
    far = week.city.places.sort_values("lon").query("category == 'restaurant'").iloc[-30]
    assert abs(tool.invoke(DINNER | {"from_place": far.place_id, "minutes": 20})["lon"] - far.lon) < 0.05
    assert tool.invoke(DINNER | {"leaving_at": "04:30"}) == {
        "place": None,
        "why": "No such place is open within reach.",
    }


def test_it_keeps_to_the_constraints_and_answers_a_mistake_in_words(week, tool):
    child = week.destination_tool(int(week.agents.query("age < 12").agent_id.iloc[0]), week.dates[2])
    assert child.invoke(DINNER | {"category": "bar"})["place"] is None
    assert "Did you mean 'restaurant'" in tool.invoke(DINNER | {"category": "resturant"})
    assert "no place with the id" in tool.invoke(DINNER | {"from_place": "nowhere"})
