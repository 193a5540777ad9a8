"""The peer: the least that a LangGraph service needs to hold the same conversations.

It trusts the model, and has no reader, API keys, locks, idempotency, encryption or logging. Messages are
plain pairs, which are smaller and quicker than LangChain's message objects.
"""

import json
import operator
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import chain, cycle
from typing import Annotated, Any, Literal, TypedDict

from fastapi import FastAPI
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import END, START, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel

from app import resources
from app.flows.loading import shipped
from app.intake.model_acts import extraction_schema
from app.llm.model import ChatMessage, ChatModel
from evals.benchmarks.conversations import AGREED, PHOTO

_FLOW = shipped("accident")
_SCHEMA = extraction_schema(_FLOW)
_HISTORY = 10
_AFTER_PHOTO = {"2011": "2012", "2012": "2013", "2013": "2014"}
_GATES = {
    "1002": (["sgfssj", "sgyy", "ywrysw", "sgdd", "jdcsl", "ywfjdc", "sfsgxc"], "2011"),
    "2014": (["hphm1", "hphm2"], "2015"),
    "2015": (["csbw1", "csbw2"], "3002"),
    "3002": (["xm1", "sfzmwh1", "sjwh1", "xm2", "sfzmwh2", "sjwh2"], "3002"),
}
_LABELS = {spec.key: spec.label.zh for spec in _FLOW.by_form_key.values()}


Messages = list[list[str]]
"""Each is a role and a text. The delta channel would turn a dict into a message object."""


def _extend(messages: Messages, writes: Sequence[Messages]) -> Messages:
    return [*messages, *chain.from_iterable(writes)]


class State(TypedDict):
    messages: Annotated[Messages, operator.add]
    fields: dict[str, Any]
    stage: str


class DeltaState(TypedDict):
    messages: Annotated[Messages, DeltaChannel(_extend)]
    fields: dict[str, Any]
    stage: str


class Chat(BaseModel):
    sessionId: str
    text: str


class GetInfo(BaseModel):
    sessionId: str
    key: str


def create_peer(
    url: str, connections: int, model: ChatModel, *, delta: bool, durability: Literal["exit"] | None
) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        async with AsyncConnectionPool(url, kwargs=options, min_size=connections, timeout=300) as pool:
            await AsyncPostgresSaver(pool).setup()
            # A saver runs one statement at a time, even on a pool. It takes one each to use every connection.
            graph = _graph(model, DeltaState if delta else State)
            app.state.graphs = cycle([graph.compile(AsyncPostgresSaver(pool)) for _ in range(connections)])
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/chat")
    async def chat(body: Chat) -> dict[str, str]:
        said = {"messages": [["user", body.text]]}
        state = await next(app.state.graphs).ainvoke(said, _thread(body.sessionId), durability=durability)
        return {"outputText": state["messages"][-1][1], "nextStageCode": state["stage"]}

    @app.post("/get_info")
    async def get_info(body: GetInfo) -> dict[str, Any]:
        fields = (await next(app.state.graphs).aget_state(_thread(body.sessionId))).values["fields"]
        return {"value": {key: fields.get(key, "") for key in _FLOW.keys_by_group[body.key]}}

    return app


def _graph(model: ChatModel, schema: type) -> StateGraph:
    """Nodes are async and there is no node that only routes: either would cost a thread or a checkpoint."""
    extraction, wording = ((resources.PROMPTS / f"{name}.md").read_text() for name in ("extraction", "reply"))

    async def understand(state: dict[str, Any]) -> dict[str, Any]:
        text, stage = state["messages"][-1][1], state.get("stage")
        if stage is None:
            return {"stage": "1001", "fields": {}, **_saying("您好，这里是事故报案助手。请问有人受伤吗？")}
        if text == PHOTO:
            return {"stage": _AFTER_PHOTO[stage], **_saying("照片收到了，请继续。")}
        if text == AGREED:
            return {"stage": "0000", **_saying("您的报案已经完成，理赔专员会与您联系。")}
        output = await model.complete(_prompt(extraction, state), schema=_SCHEMA)
        found = {
            _FLOW.by_form_key[fact["key"]].key: fact["value"] for fact in json.loads(output.text)["facts"]
        }
        return _decided("1002" if stage == "1001" else stage, state["fields"], found)

    async def reply(state: dict[str, Any]) -> dict[str, Any]:
        missing = _missing(state["stage"], state["fields"])
        task = f"询问{_LABELS[missing[0]]}。" if missing else "请用户拍照。"
        output = await model.complete(_prompt(f"{wording}可选状态：{state['stage']}\n任务：{task}\n", state))
        return _saying(re.sub("<state>.*</state>", "", output.text))

    async def unless_answered(state: dict[str, Any]) -> str:
        return "reply" if state["messages"][-1][0] == "user" else END

    graph = StateGraph(schema).add_node(understand).add_node(reply)
    return graph.add_edge(START, "understand").add_conditional_edges("understand", unless_answered)


def _decided(stage: str, known: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    """Code words corrections and the read-back, as claimlog's does."""
    if not found:
        return {}
    fields = known | found
    if corrected := found.keys() & known.keys():
        return {
            "fields": fields,
            **_saying("好的，已更正：" + _listed({key: found[key] for key in corrected})),
        }
    if _missing(stage, fields):
        return {"fields": fields, "stage": stage}
    read_back = _saying("请核对报案信息：" + _listed(fields)) if stage == "3002" else {}
    return {"fields": fields, "stage": _GATES[stage][1], **read_back}


def _missing(stage: str, fields: dict[str, Any]) -> list[str]:
    return [key for key in _GATES[stage][0] if key not in fields] if stage in _GATES else []


def _prompt(instructions: str, state: dict[str, Any]) -> list[ChatMessage]:
    system: ChatMessage = {"role": "system", "content": f"{instructions}已确认：{_listed(state['fields'])}"}
    return [system, *({"role": role, "content": text} for role, text in state["messages"][-_HISTORY:])]


def _listed(fields: dict[str, Any]) -> str:
    return "；".join(f"{_LABELS[key]}是{value}" for key, value in fields.items())


def _saying(text: str) -> dict[str, Messages]:
    return {"messages": [["assistant", text]]}


def _thread(session_id: str) -> dict[str, Any]:
    return {"configurable": {"thread_id": session_id}}
