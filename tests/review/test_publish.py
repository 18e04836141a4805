"""Pushing, and pull requests."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from claudex.review.forges import compare_link, home_of
from tests.review.checkouts import refusal
from tests.review.forges import Forge

PUSH, PULL = "/api/chats/c/push", "/api/chats/c/pull-request"


def test_a_push_runs_hooks_and_is_never_forced(demo, shop, task):
    task.commit({"b.txt": "one\n"})
    assert "no such remote" in refusal(demo, "push")["message"]
    remote = shop.add_remote()
    assert "no such remote" in refusal(demo, "push", remote=str(remote.path))["message"]
    hook = shop.hook("pre-push", "echo tests fail; exit 1")
    assert "tests fail" in refusal(demo, "push")["detail"]
    hook.unlink()
    assert demo.get("/api/chats/c/changes")["unpushed"] == 1
    assert demo.post(PUSH)["remote"] == "origin"
    assert task.git("rev-parse", "@{upstream}") == remote.git("rev-parse", task.branch)
    assert demo.get("/api/chats/c/changes")["unpushed"] == 0

    before = remote.git("for-each-ref")
    task.git("commit", "--amend", "-m", "Rewritten")
    shop.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    assert refusal(demo, "push")["kind"] == "behind"
    refusal(demo, "push", branch=f"+{task.branch}")
    assert remote.git("for-each-ref") == before


class WantsPassword(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("www-authenticate", 'Basic realm="forge"')
        self.end_headers()

    def log_message(self, *args):
        pass


def test_a_prompt_for_a_password_fails_at_once(world, shop):
    asker, ssh = world.root / "askpass", world.root / "ssh"
    asker.write_text(f"#!/bin/sh\ntouch {world.root}/asked; sleep 600\n")
    # As ssh does: on the terminal, or else by the program for that, unless it is forbidden.
    ssh.write_text(
        '#!/bin/sh\n(read -r _ < /dev/tty) 2>/dev/null || [ "$SSH_ASKPASS_REQUIRE" = never ] '
        "|| $SSH_ASKPASS\necho 'Permission denied (publickey,password).' >&2; exit 255\n"
    )
    for program in (asker, ssh):
        program.chmod(0o755)
    world.env |= {"GIT_ASKPASS": str(asker), "SSH_ASKPASS": str(asker), "GIT_SSH": str(ssh)}
    shop.git("config", "core.askPass", str(asker))
    shop.git("remote", "add", "ssh", "git@forge.invalid:shop.git")
    server = world.serve()
    server.say("hello", project=str(shop.path))
    with HTTPServer(("127.0.0.1", 0), WantsPassword) as forge:
        threading.Thread(target=forge.serve_forever, args=(0.02,), daemon=True).start()
        shop.git("remote", "add", "web", f"http://127.0.0.1:{forge.server_port}/shop.git")
        shop.git("remote", "add", "old", f"http://a:TOKEN@127.0.0.1:{forge.server_port}/shop.git")
        errors = [refusal(server, "push", remote=name) for name in ("web", "old", "ssh")]
        forge.shutdown()
    assert [error["kind"] for error in errors] == ["password"] * 3
    assert "credential helper" in errors[0]["message"]
    assert "TOKEN" not in str(errors)
    assert not (world.root / "asked").exists()


@pytest.mark.parametrize(
    ("program", "host", "page"),
    [("gh", "github.com", "pull/7"), ("glab", "gitlab.com", "-/merge_requests/7")],
)
def test_a_pull_request_is_opened_by_the_users_own_program(world, shop, program, host, page):
    forge = Forge(world, shop)
    task = shop.task(server := world.serve())
    forge.host(f"git@{host}:ada/shop.git")
    assert "Commit first" in refusal(server, "pull-request")["message"]
    task.commit({"b.txt": "one\n"}, "--web $(x)\n\n- Why.")
    signed_out = server.post(PULL)
    assert not signed_out["opened"]
    assert signed_out["url"].startswith(f"https://{host}/ada/shop/")
    assert forge.remote.git("rev-parse", task.branch) == task.git("rev-parse", "HEAD")

    for at in (host, "git.example.invalid"):
        forge.host(f"https://ada:TOKEN@{at}/ada/shop.git", **{program: [at]})
        for answer in (server.post(PULL, draft=True), server.post(PULL)):
            assert (answer["opened"], answer["url"]) == (True, f"https://{at}/ada/shop/{page}")
        wanted = {"base": "main", "branch": task.branch, "title": "--web $(x)", "body": "- Why."}
        assert forge.opened.items() >= (wanted | {"draft": True}).items()

    forge.host(f"git@{host}:ada/shop.git", **{program: [host]})
    shop.git("remote", "add", "upstream", f"https://{host}/org/shop")
    assert server.post(PULL, title="Mine")["url"] == f"https://{host}/org/shop/{page}"
    assert "ada" in forge.opened.get("head", forge.opened["branch"])
    forge.host(f"git@{host}:ada/shop.git", archived=True, **{program: [host]})
    assert "archived" in refusal(server, "pull-request")["detail"]


@pytest.mark.parametrize(
    ("address", "link"),
    [
        ("git@github.com:a/b.git", "https://github.com/a/b/compare/main...x/%23y?expand=1"),
        ("ssh://git@ssh.github.com:443/a/b", "https://github.com/a/b/compare/main...x/%23y"),
        ("http://u:p@gitea.lan:3000/a/b.git/", "http://gitea.lan:3000/a/b/compare/main...x/%23y"),
        ("git@gitlab.com:a/b/c.git", "https://gitlab.com/a/b/c/-/merge_requests/new?merge_request"),
        (
            "git@bitbucket.org:a/b.git",
            "https://bitbucket.org/a/b/pull-requests/new?source=x%2F%23y",
        ),
    ],
)
def test_the_compare_link_of_each_forge(address, link):
    home = home_of(address)
    assert compare_link(home, home, "x/#y", "main").startswith(link)


@pytest.mark.parametrize("address", ["/srv/a:b.git", "../b", "file:///srv/b.git", "http://[", ""])
def test_a_folder_is_no_forge(address):
    assert home_of(address) is None
