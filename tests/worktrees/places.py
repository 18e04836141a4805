"""Starting a chat in a worktree, and looking at what git and Claudex say of it."""

from pathlib import Path

from tests.projects.folders import git
from tests.support import tools
from tests.support.model import Step
from tests.support.world import eventually


def begin(server, project, chat="c", message="task", provider="claude", **fields):
    """Gives the turn's stream, the worktree's route and its folder."""
    asked = {"project": str(project), "access": "full", "worktree": True} | fields
    stream = server.say(message, provider, chat, **asked)
    worktree = server.get(f"/api/chats/{chat}")["worktree"]
    return stream, route_of(worktree), Path(worktree["folder"])


def route_of(worktree):
    return f"/api/worktrees/{worktree['worktreeId']}"


def refusal(response):
    assert response.is_error, response.text
    return response.json()["error"]["message"]


def refused_send(server, chat="c", **fields):
    body = {"chatId": chat, "message": "task", "provider": "claude"} | fields
    return refusal(server.http.post("/api/chat", json=body))


def set_recipe(server, project, **recipe):
    server.post("/api/project/recipe", path=str(project), recipe=recipe)


def checked(server, route):
    """The check command's run, once it has ended."""
    eventually(lambda: (server.get(route)["check"] or {}).get("status", "running") != "running")
    return server.get(route)["check"]


def branches(repository):
    return git(repository, "branch", "--format=%(refname:short)").decode().split()


def registered(repository):
    """The folders of its linked worktrees."""
    lines = git(repository, "worktree", "list", "--porcelain").decode().splitlines()
    return [Path(line.split(" ", 1)[1]) for line in lines if line.startswith("worktree ")][1:]


def hold_checkouts(world, repository, at="src/lib.py"):
    """Stalls each checkout part-way. Gives a file that says so, and one that lets it go on."""
    reached, release = world.root / "reached", world.root / "release"
    smudge = f"touch {reached}; until [ -e {release} ]; do sleep 0.02; done; cat"
    git(repository, "config", "--global", "filter.slow.smudge", smudge)
    (repository / ".git/info/attributes").write_text(f"{at} filter=slow\n")
    return reached, release


def signing(file):
    """A script by which each engine adds its name to a file, and then has nothing more to do."""

    def answer(request):
        signed = tools.run(request.provider, f"echo by {request.provider} >> {file}")
        return Step("Done.") if request.results else signed

    return answer
