"""What a run is asked to do, and what the user is told that it is doing."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath

from claudex.builds.records import Build
from claudex.protocol import events as ev
from claudex.protocol.parts import Action
from claudex.protocol.records import Words
from claudex.protocol.text import head

_MAX_PROJECT_INSTRUCTIONS = 20_000


def instructions(policy: str, project: str) -> str:
    project = project[:_MAX_PROJECT_INSTRUCTIONS].replace("\0", "")
    return f"{policy}\n\n# The project's instructions\n\n{project}"


def run_prompt(build: Build, commit: str, unseen: Sequence[str]) -> str:
    """`unseen` lists the files that differ from where the last run ended."""
    assert build.batch
    if build.simulated:
        items = [{"title": item.title, "detail": item.detail} for item in build.running_items]
        return json.dumps({"intent": build.intent, "items": items})
    sections = [f"The workspace is at commit {commit[:12]}."]
    if unseen:
        files = ", ".join(unseen[:50]) + (", and more" if len(unseen) > 50 else "")
        sections[0] += (
            " Since the last run it was changed from outside, as when the user restores an earlier "
            f"version. Read these files again before you edit them: {files}"
        )
    if build.batch.errors:
        errors = "\n".join(
            f"- {json.dumps(head(e, 1500), ensure_ascii=False)}" for e in build.batch.errors[:20]
        )
        sections.append(
            "The last run left these errors, quoted from the checks and the open page. "
            f"Fix their causes, change nothing else, and commit.\n{errors}"
        )
        return "\n\n".join(sections)
    if build.intent:
        sections.append(f"What is being built: {build.intent}")
    begun = {key for run in build.runs[:-1] if run.status != "completed" for key in run.item_ids}
    sections.append("Do these now, in order:")
    for number, item in enumerate(build.running_items, 1):
        again = " (A run that was cut short had this; finish what it left.)" * (
            item.item_id in begun
        )
        sections.append(f"{number}. {item.title}{again}\n{item.detail}".strip())
    return "\n\n".join(sections)


def activity(build: Build, event: ev.Event) -> Words | None:
    if isinstance(event, ev.HandoffDone):
        if build.batch and build.batch.errors:
            return Words.of("repairing", "Fixing a problem")
        return Words.of("thinking", "Thinking")
    if isinstance(event, ev.Retrying):
        return Words.of("retrying", "The service is slow. Trying again")
    if isinstance(event, ev.Silent):
        return Words.of("silent", "Still waiting for the engine")
    if isinstance(event, ev.ActionUpdated) and event.action.status == "running":
        return _describe(event.action)
    return None


def _describe(action: Action) -> Words:
    if action.kind == "edit":
        return Words.of("writing", "Writing {file}", file=PurePosixPath(action.title).name)
    if action.kind in ("read", "search"):
        return Words.of("reading", "Looking through the project")
    if "git commit" in action.title:
        return Words.of("saving", "Saving this step")
    if action.title.startswith(("npm install", "npm i ")):
        return Words.of("installing", "Adding a package")
    return Words.of("working", "Working on the page")
