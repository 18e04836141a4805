"""A launcher's notifications among an agent's own lines."""

import json

import trio.testing

from claudex.engines.acp.asides import Output


async def test_an_aside_waits_for_the_end_of_a_line(nursery):
    agent, stdout = trio.testing.memory_stream_one_way_pair()
    output = Output()
    nursery.start_soon(output.relay, stdout)
    await agent.send_all(b"one\ntw")
    assert [await output.receive_some(4), await output.receive_some(4)] == [b"one\n", b"tw"]
    nursery.start_soon(output.tell, "aside", {})
    await trio.testing.wait_all_tasks_blocked()
    await agent.send_all(b"o\n")
    assert await output.receive_some() == b"o\n"
    assert json.loads(await output.receive_some())["method"] == "aside"
    await agent.aclose()
    assert await output.receive_some() == b""
    await output.tell("too late", {})
