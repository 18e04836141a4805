"""A long handoff as a session file, from which a new process forks.

Each injected prompt or result costs a round trip, whereas a file of any length costs about as much
as starting the process. The file's format is Claude Code's own affair, so a process that cannot
start from one is replaced by one that is told the turns frame by frame.
"""

import uuid
from typing import NamedTuple

from claudex.engines.claude import carried
from claudex.protocol.framing import encode_line
from claudex.protocol.machine import Job, Setup
from claudex.protocol.steps import Call

_WORTH_IT = 24  # Round trips.


class Seed(NamedTuple):
    path: str
    data: bytes
    last: str  # Its last row. Told to resume there, the CLI adds no reply of its own after it.


def pays(job: Job, injected: int) -> bool:
    """Whether to seed, rather than go on with a session that has the first `injected` turns."""
    plan = job.plan
    # A sandbox could not read our file, and a terminal needs rows that the CLI wrote as it went.
    if plan.anchor or plan.transcript or job.unattended or job.task == "hand_back":
        return False
    lacking = plan.exchanges[injected:]
    calls = sum(isinstance(step, Call) for earlier in lacking for step in earlier.steps)
    return len(lacking) + calls > _WORTH_IT


def make(job: Job, setup: Setup) -> Seed:
    name, rows, parent = str(uuid.uuid4()), [], None
    for number, (role, blocks) in enumerate(carried.messages(job, job.plan.exchanges)):
        key, message = f"{name[:24]}{number:012x}", {"role": role, "content": blocks}
        rows.append({"type": role, "uuid": key, "parentUuid": parent, "message": message})
        parent = key
    return Seed(setup.passing(f"{name}.jsonl"), b"".join(map(encode_line, rows)), parent or "")
