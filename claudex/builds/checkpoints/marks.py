"""The lines in a commit's message that say what it is. Being in git, they outlast any crash."""

import re

from msgspec.structs import replace

from claudex.builds.decisions.versions import RESTORED
from claudex.builds.records import Checkpoint

_STEP = re.compile(r"^Step: *(i\d+)( +done)? *$", re.MULTILINE | re.IGNORECASE)
_RESTORES = re.compile(r"^Restores: ([0-9a-f]{40})$", re.MULTILINE)


def finishing(subject: str, item_id: str) -> str:
    return f"{subject}\n\nStep: {item_id} done\n"


def restoring(point: Checkpoint) -> str:
    return f"{RESTORED}{point.subject}\n\nRestores: {point.commit}\n"


def read(point: Checkpoint, body: str) -> Checkpoint:
    """What it claims. The Reconciler believes only a claim to a step that is being worked on."""
    steps, restores = _STEP.findall(body), _RESTORES.search(body)
    return replace(
        point,
        item_ids=tuple(item_id for item_id, _ in steps),
        finishes=tuple(item_id for item_id, done in steps if done),
        restores=restores[1] if restores else None,
    )
