"""What a run is asked to do, and what the user is told that it is doing."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath

from claudex.builds.decisions import small_talk
from claudex.builds.records import Build, Item
from claudex.protocol import events as ev
from claudex.protocol.parts import Action
from claudex.protocol.records import Words
from claudex.protocol.text import head

_MAX_PROJECT_INSTRUCTIONS = 20_000
_IN_ORDER = "Do these now, in order, and nothing else that was asked for earlier:"
# Not in the policy's file, because a user's own policy takes the place of that.
_MARKS = (
    "Keep each commit to one step, and name that step on the last line of its message ({names}), "
    'adding `done` if it completes it: `git commit -m "SUBJECT" -m "Step: {first} done"`.'
)


def instructions(policy: str, project: str) -> str:
    project = project[:_MAX_PROJECT_INSTRUCTIONS].replace("\0", "")
    return f"{policy}\n\n# The project's instructions\n\n{project}"


def run_prompt(build: Build, commit: str, unseen: Sequence[str]) -> str:
    """`unseen` lists the files that differ from where the last run ended."""
    assert build.batch
    if build.simulated:
        return json.dumps({"intent": build.intent, "items": [*map(_for_demo, build.running_items)]})
    sections = [f"The workspace is at commit {commit[:12]}."]
    if unseen:
        files = ", ".join(unseen[:50]) + (", and more" if len(unseen) > 50 else "")
        sections[0] += (
            " Since the last run it was changed from outside, as when the user restores an earlier "
            "version or undoes a step. Keep those changes, and put back nothing that they removed. "
            f"Read these files again before you edit them: {files}"
        )
    if build.batch.errors:
        sections.append(
            "The last run left these errors, quoted from the checks. "
            f"Fix their causes, change nothing else, and commit.\n{_quoted(build.batch.errors)}"
        )
        return "\n\n".join(sections)
    if build.intent:
        sections.append(f"What is being built: {build.intent}")
    begun = {key for run in build.runs[:-1] if run.status != "completed" for key in run.item_ids}
    sections.append(_IN_ORDER)
    for number, item in enumerate(build.running_items, 1):
        sections.append(f"{number}. {_step(item, item.item_id in begun)}")
    ids = [item.item_id for item in build.running_items]
    names = ", ".join(f"{number} is {item_id}" for number, item_id in enumerate(ids, 1))
    return "\n\n".join([*sections, _MARKS.format(names=names, first=ids[0])])


def _for_demo(item: Item) -> dict[str, object]:
    stance = small_talk.stance(item.title)
    if item.undoes or item.wording is not None:
        stance = "remove" if item.undoes and stance == "add" else "leave"
    pointed = " ".join(target.selector for target in item.targets)
    return {"id": item.item_id, "title": item.title, "stance": stance, "pointed": pointed}


def _step(item: Item, begun: bool) -> str:
    title = item.title
    if item.undoes:
        title = f"Take this earlier step off the page, and keep all the others: {title}"
    elif item.wording is not None:
        title = f"Give the element below exactly these words: {_json(item.wording)}"
    lines = [
        title + " (A run that was cut short had this; finish what it left.)" * begun,
        item.detail,
    ]
    if item.errors:
        lines.append(f"It is done only when these errors are gone:\n{_quoted(item.errors)}")
    for target in item.targets:
        fields = {name: getattr(target, name) for name in ("page", "source", "selector", "html")}
        lines.append(f"The user pointed at this element, quoted from the page: {_json(fields)}")
    return "\n".join(filter(None, lines))


def _quoted(errors: Sequence[str]) -> str:
    return "\n".join(f"- {_json(head(error, 1500))}" for error in errors[:20])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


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
