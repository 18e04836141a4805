"""What a run is asked to do, and what the user is told that it is doing."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath

from claudex.builds.records import Build
from claudex.protocol.parts import Action
from claudex.protocol.records import Words
from claudex.protocol.text import head


def run_prompt(build: Build, commit: str, unseen: Sequence[str]) -> str:
    """`unseen` lists the files that differ from where the last run ended."""
    assert build.batch
    if build.simulated:
        items = [{"title": item.title, "detail": item.detail} for item in build.in_hand]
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
    for number, item in enumerate(build.in_hand, 1):
        again = " (A run that was cut short had this; finish what it left.)" * (
            item.item_id in begun
        )
        sections.append(f"{number}. {item.title}{again}\n{item.detail}".strip())
    return "\n\n".join(sections)


def doing(action: Action) -> Words:
    if action.kind == "edit":
        return Words.of("writing", "Writing {file}", file=PurePosixPath(action.title).name)
    if action.kind in ("read", "search"):
        return Words.of("reading", "Looking through the project")
    if "git commit" in action.title:
        return Words.of("saving", "Saving this step")
    if action.title.startswith(("npm install", "npm i ")):
        return Words.of("installing", "Adding a package")
    return Words.of("working", "Working on the page")
