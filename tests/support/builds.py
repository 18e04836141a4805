"""A client for one build, and the steps by which a scripted model works on it."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import httpx

from tests.support import tools
from tests.support.model import Step
from tests.support.node import shared_packages
from tests.support.world import eventually

COORDINATOR = "You are the Coordinator"


def with_packages(world, mode="live"):
    """As on a machine where a react build has been made before."""
    (world.data / mode).mkdir(parents=True, exist_ok=True)
    (world.data / mode / "packages").symlink_to(shared_packages())
    world.env["PATH"] = f"{Path(shutil.which('node')).parent}:{world.env['PATH']}"


def _is_quiet(build):
    busy = build["checking"] or any(run["status"] == "running" for run in build["runs"])
    return build["state"] != "working" and not (build["listening"] or busy)


class Build:
    def __init__(self, world, server, **choices):
        self.world, self.server = world, server
        self.id = server.post("/api/builds", **choices)["buildId"]
        self.path = f"/api/builds/{self.id}"
        self.folder = world.data / server.get("/api/health")["mode"] / "builds" / self.id
        self.workspace = self.folder / "workspace"

    def get(self):
        return self.server.get(self.path)

    def post(self, route, **body):
        return self.server.post(f"{self.path}/{route}", **body)

    def patch(self, route="", **body):
        return self.server.http.patch(f"{self.path}/{route}".rstrip("/"), json=body)

    def until(self, check, seconds=60, pause=0.02):
        def reached():
            build = self.get()
            return check(build) and build

        return eventually(reached, seconds, pause)

    def settled(self):
        """The build once nothing is under way."""
        return self.until(_is_quiet, pause=0.1)

    def do(self, title):
        self.post("items", title=title)
        return self.settled()

    def pictured(self):
        """The build once nothing is under way, and the filler has nothing left to do."""
        return self.until(
            lambda build: _is_quiet(build) and build["head"] and not build["album"]["busy"]
        )

    def upload(self, data, name="photo.png", **query):
        params = {"name": name, **query}
        return self.server.http.post(f"{self.path}/pictures", content=data, params=params)

    def page(self, url=None):
        return httpx.get(url or self.get()["previewUrl"], trust_env=False, verify=False).text

    def export(self, kind):
        return self.server.http.get(f"{self.path}/export", params={"format": kind})

    def git(self, *args):
        """In the repository of checkpoints."""
        command = ["git", "-C", self.folder / "checkpoints.git", *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def statuses(build):
    return [item["status"] for item in build["items"]]


def subjects(build):
    return [checkpoint["subject"] for checkpoint in build["checkpoints"]][1:]


def commit(provider, name, subject=None, **fields):
    """Write a file that holds its own name and, given a subject, commit it."""
    script = f"echo {name} > {name}"
    if subject:
        script += f" && git add -A && git commit -qm {shlex.quote(subject)}"
    return tools.run(provider, script, **fields)


def add_slots(provider, *descriptions, then="git commit -qam 'Add a section'"):
    """Put image slots on a static build's page."""
    slots = "".join(
        f'<div class="image-slot" role="img" aria-label="{d}"></div>' for d in descriptions
    )
    edit = shlex.quote(f"s|</main>|{slots}</main>|")
    return tools.run(provider, f"sed -i {edit} index.html && {then}")


def slots(build):
    """By their descriptions, less the template's own."""
    found = {slot["description"]: slot for slot in build["album"]["slots"]}
    found.pop("A place for your first picture", None)
    return found


def decision(provider, *titles, **fields):
    """The Coordinator's answer, in each engine's way of giving a structured one."""
    answer = {
        "intent": "A bakery's site",
        "name": "Bakery",
        "template": "static",
        "add": [{"title": title, "detail": f"About {title}"} for title in titles],
        "drop": [],
        "reply": "On it.",
    } | fields
    if provider == "claude":
        return Step(tools=[("StructuredOutput", answer)])
    return Step([json.dumps(answer)])
