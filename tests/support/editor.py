"""An editor: the protocol's own SDK as the client of `claudex acp`, behind a blocking face.

The SDK forgives what it cannot parse, so every message is also held to its schema, strictly.
"""

import asyncio
import queue
import threading
from concurrent.futures import Future
from functools import cache
from subprocess import PIPE

import jsonschema
from acp import connect_to_agent, schema

from tests.support.world import CLAUDEX

_SECONDS = 90
_RESULTS = {
    "initialize": schema.InitializeResponse,
    "session/new": schema.NewSessionResponse,
    "session/load": schema.LoadSessionResponse,
    "session/resume": schema.ResumeSessionResponse,
    "session/list": schema.ListSessionsResponse,
    "session/close": schema.CloseSessionResponse,
    "session/set_config_option": schema.SetSessionConfigOptionResponse,
    "session/prompt": schema.PromptResponse,
}
_PARAMS = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}


@cache
def _validator(model):
    whole = model.model_json_schema(by_alias=True)
    for part in (whole, *whole.get("$defs", {}).values()):
        part["additionalProperties"] = False
    return jsonschema.Draft202012Validator(whole)


def validate(method, message):
    if "error" in message:
        _validator(schema.Error).validate(message["error"])
    elif "result" in message:
        _validator(_RESULTS[method]).validate(message["result"])
    else:
        _validator(_PARAMS[message["method"]]).validate(message["params"])


class Permission(Future):
    def __init__(self, call, options):
        super().__init__()
        self.call = call
        self.options = {option.name: option for option in options}

    def choose(self, name):
        self.set_result({"outcome": "selected", "optionId": self.options[name].option_id})


class Editor:
    def __init__(self, world, *flags):
        self.received = []
        self._methods = {}
        self._permissions = queue.Queue()
        self._log = (world.root / f"editor-{id(self)}.log").open("w+")
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._run(self._start(world, flags)).result(_SECONDS)
        self.agent = self.call("initialize", protocol_version=1)

    async def _start(self, world, flags):
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": self._log, "limit": 2**26}
        self.process = await asyncio.create_subprocess_exec(
            *CLAUDEX, "acp", *flags, env=world.env, cwd=world.root, **pipes
        )
        ends = self.process.stdin, self.process.stdout
        self._connection = connect_to_agent(self, *ends, observers=[self._observe])

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def _observe(self, event):
        if event.direction == "incoming":
            self.received.append(event.message)
        elif "method" in event.message:
            self._methods[event.message.get("id")] = event.message["method"]

    async def session_update(self, session_id, update, **_):
        """They are read from `received`, in the order of the wire."""

    async def request_permission(self, options, session_id, tool_call, **_):
        self._permissions.put(asked := Permission(tool_call, options))
        outcome = await asyncio.wrap_future(asked)
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    def permission(self):
        return self._permissions.get(timeout=_SECONDS)

    def call(self, method, **params):
        return self._run(getattr(self._connection, method)(**params)).result(_SECONDS)

    def new(self, folder, **params):
        return self.call("new_session", cwd=str(folder), **{"mcp_servers": [], **params}).session_id

    def choose(self, session, option, value):
        answer = self.call("set_config_option", session_id=session, config_id=option, value=value)
        return {each.id: each for each in answer.config_options}

    def begin(self, session, text, *blocks):
        return self._run(
            self._connection.prompt(
                session_id=session,
                prompt=[schema.TextContentBlock(type="text", text=text), *blocks],
            )
        )

    def say(self, session, text, *blocks):
        return self.begin(session, text, *blocks).result(_SECONDS).stop_reason

    def updates(self, *kinds):
        every = (
            m["params"]["update"] for m in self.received if m.get("method") == "session/update"
        )
        return [update for update in every if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message"):
        return "".join(update["content"]["text"] for update in self.updates(f"{kind}_chunk"))

    def calls(self):
        """Each tool call as the editor now shows it."""
        shown = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["sessionUpdate"] == "tool_call") != (update["toolCallId"] in shown)
            shown.setdefault(update["toolCallId"], {}).update(update)
        return list(shown.values())

    def close(self):
        async def hang_up():
            self.process.stdin.close()
            try:
                return await asyncio.wait_for(self.process.wait(), 30)
            finally:
                if self.process.returncode is None:
                    self.process.kill()
                await self._connection.close()

        if self._log.closed:
            return
        with self._log as log:
            status = self._run(hang_up()).result(_SECONDS)
            self._loop.call_soon_threadsafe(self._loop.stop)
            log.seek(0)
            assert (status, "Traceback" in (said := log.read())) == (0, False), said
        for message in self.received:
            validate(self._methods.get(message.get("id")), message)
