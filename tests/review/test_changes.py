"""The whole change of a chat: against what, with what in it, and running nothing of its own."""

import time

from tests.review.checkouts import LINES

CHANGES = "/api/chats/c/changes"


def paths(files):
    return [file["path"] for file in files]


def test_a_branch_is_shown_against_its_base_committed_or_not(demo, shop):
    shop.git("switch", "-c", "topic")
    shop.commit({"done.txt": "one\ntwo\n"})
    shop.git("switch", "main")
    shop.commit({"theirs.txt": "later\n"})
    shop.git("switch", "topic")
    shop.git("mv", "a.txt", "moved.txt")
    shop.write({"b.txt": "changed\n", "新しい file.txt": "new\n", ".env": "SECRET=1\n"})
    before = shop.state()
    demo.say("hello", project=str(shop.path))

    change = demo.get(CHANGES)
    assert (change["branch"], change["base"], change["commits"]) == ("topic", "main", 1)
    assert paths(change["uncommitted"]) == ["a.txt", "b.txt", "moved.txt", "新しい file.txt"]
    assert {"path": "done.txt", "added": 2, "removed": 0} in change["files"]
    assert "rename to moved.txt" in change["diff"]
    assert all(text in change["diff"] for text in ("+two\n", "+changed\n", "+new\n"))
    assert not any(text in change["diff"] for text in ("theirs.txt", "SECRET", LINES[:7]))
    assert "done.txt" not in demo.get(CHANGES, base="HEAD")["diff"]
    for base in ("nowhere", "main~1", "--output=x"):
        assert demo.http.get(CHANGES, params={"base": base}).status_code == 400
    assert shop.state() == before


def test_on_the_default_branch_it_is_what_came_since_the_chat_and_is_not_pushed(demo, shop):
    shop.add_remote()
    shop.commit({"earlier.txt": "x\n"})
    demo.say("hello", project=str(shop.path))
    assert demo.get(CHANGES)["diff"] == ""
    shop.commit({"since.txt": "x\n"}, date=f"{int(time.time()) + 5} +0000")
    change = demo.get(CHANGES)
    assert (paths(change["files"]), change["base"], change["unpushed"]) == (["since.txt"], None, 2)
    shop.git("push")
    assert demo.get(CHANGES)["diff"] == ""


def test_it_runs_nothing_that_the_folder_configures(demo, shop, world):
    ran = world.root / "ran"
    shop.add_remote()
    shop.git("switch", "-c", "topic")
    shop.commit({".gitattributes": "* filter=own diff=own\n"})
    shop.hook("post-index-change", f"touch {ran}")
    settings = ("filter.own.clean", "diff.own.textconv", "diff.external", "core.fsmonitor")
    for name in (*settings, "core.pager", "gpg.program"):
        shop.git("config", name, f"touch {ran}; cat")
    shop.write({"b.txt": "changed\n"})
    demo.say("hello", project=str(shop.path), access="read")
    assert "+changed" in demo.get(CHANGES)["diff"]
    assert not ran.exists()
    shop.git("diff", "--no-ext-diff")
    assert ran.exists()


def test_a_chat_without_a_repository_is_told_so(demo, project, shop):
    def refusal():
        return demo.http.get(CHANGES).json()["error"]["message"]

    assert "no chat" in refusal()
    demo.say("hello")
    assert "no project" in refusal()
    demo.say("hello", project=str(project))
    assert "not in a git repository" in refusal()
    shop.git("init", str(project))
    (project / "first.txt").write_text("first\n")
    assert paths(demo.get(CHANGES)["files"]) == ["first.txt"]
