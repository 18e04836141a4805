"""A data folder that holds every kind of record. Once released, it never changes.

python -m tests.releases.sample     # after a change of format, to add that format's sample
"""

import json
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from claudex.store import search_index
from claudex.store.schema import APPLICATION_ID, MIGRATIONS
from tests.releases import scenario
from tests.support.world import World

HERE = Path(__file__).parent
PLACEHOLDER = "/home/user"


def git(folder, *args, **options):
    command = ["git", "-C", folder, *args]
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def write(world, sample):
    home = world.data / "live"
    with scenario.store(world) as db:
        search_index.drop(db)
        pragmas = f"PRAGMA application_id={APPLICATION_ID};\nPRAGMA user_version={len(MIGRATIONS)};"
        script = "\n".join([pragmas, *db.iterdump(), ""])
    (sample / "history.sql").write_text(script.replace(str(world.root), PLACEHOLDER))
    for repository in home.glob("builds/*/checkpoints.git"):
        commits = git(repository, "fast-export", "--all")
        (sample / f"{repository.parent.name}.fast-export").write_bytes(commits)
        shutil.copytree(repository.with_name("pictures"), sample / repository.parent.name)


def restore(sample, world):
    home = world.data / "live"
    home.mkdir(parents=True)
    scenario.make_project(world)
    with scenario.store(world) as db:
        db.executescript((sample / "history.sql").read_text().replace(PLACEHOLDER, str(world.root)))
    for commits in sample.glob("*.fast-export"):
        (repository := home / "builds" / commits.stem / "checkpoints.git").mkdir(parents=True)
        git(repository, "init", "--bare")
        git(repository, "fast-import", input=commits.read_bytes())
        shutil.copytree(commits.with_suffix(""), repository.with_name("pictures"))


def everything(world, server):
    """What the API says of all that is stored, by route."""
    answers = {}

    def get(path):
        response = server.http.get(path.replace(PLACEHOLDER, str(world.root)))
        assert response.status_code == 200, (path, response.text)
        answers[path] = json.loads(response.text.replace(str(world.root), PLACEHOLDER))
        return answers[path]

    for chat in get("/api/chats")["chats"] + get("/api/chats?archived=true")["chats"]:
        path = f"/api/chats/{chat['chatId']}"
        get(f"{path}/export?format=json")
        get(f"{path}/terminal")
        for turn in get(path)["turns"]:
            get(f"{path}/turns/{turn['turnId']}/handoff")
            for attachment in turn["attachments"]:
                route = f"/api/attachments/{attachment['attachmentId']}"
                answers[route] = server.http.get(route).content.hex()
    get("/api/allowances")
    get("/api/search?q=quince")
    # A fingerprint includes the path, so here the trust that was given counts as `changed`.
    del get(f"/api/project?path={PLACEHOLDER}/project")["fingerprint"]
    for build in server.get("/api/builds")["builds"]:
        answer = get(f"/api/builds/{build['buildId']}")
        for passing in ("previewUrl", "previewErrors", "doing", "revision", "updatedAt"):
            del answer[passing]
        del answer["album"]["busy"]
        for picture in answer["album"]["pictures"]:
            route = f"/api/builds/{build['buildId']}/pictures/{picture['pictureId']}"
            answers[route] = server.http.get(route).content.hex()
    return answers


def main():
    (sample := HERE / f"format-{len(MIGRATIONS)}").mkdir()
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        scenario.play(world)
        write(world, sample)
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder))) as world:
        restore(sample, world)
        answers = everything(world, world.serve("--live"))
    lines = (f"{json.dumps(path)}: {json.dumps(value)}" for path, value in answers.items())
    (sample / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
