"""A commit takes what was chosen, by the user's own git, or changes nothing."""

from concurrent.futures import ThreadPoolExecutor

from tests.review.checkouts import refusal
from tests.support.world import eventually

COMMIT = "/api/chats/c/commit"


def test_in_the_users_checkout_only_the_ticked_files_are_taken(demo, shop):
    shop.write({"a.txt": "staged\n"})
    shop.git("add", "a.txt")
    shop.write({"mine.txt": "mine\n", "*.txt": "star\n", "-新 file": "new\n"})
    (shop.path / "b.txt").unlink()
    shop.hook("commit-msg", 'echo "Signed-off-by: hook" >> "$1"')
    demo.say("hello", project=str(shop.path))
    assert "name the files" in refusal(demo, "commit", status=400, message="All")["message"]
    assert "no change" in refusal(demo, "commit", message="x", files=["../out", ".env"])["message"]

    made = demo.post(COMMIT, message="--amend $(x)", files=["*.txt", "-新 file", "b.txt"])
    assert made["message"] == "--amend $(x)\nSigned-off-by: hook"
    assert shop.git("log", "--format=%an") == "Ada\nAda"
    assert shop.git("status", "--short") == "M  a.txt\n?? mine.txt"


def test_a_refusal_changes_nothing_and_shows_gits_words(demo, task, world):
    assert "nothing to commit" in refusal(demo, "commit", message="x")["message"]
    task.write({"new/file.txt": "new\n", "b.txt": "changed\n"})
    hook = task.hook("pre-commit", "echo 'lint: line 1'; echo 'lint: line 2' >&2; exit 1")
    before = task.state()
    error = refusal(demo, "commit", message="Work")
    assert (error["kind"], error["detail"]) == ("git", "lint: line 1\nlint: line 2")
    assert task.state() == before

    hook.unlink()
    (world.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert "who you are" in refusal(demo, "commit", message="Work")["detail"]
    assert task.state() == before


def test_stop_ends_a_hook_that_hangs(demo, task, world):
    task.write({"new.txt": "new\n"})
    hook = task.hook("pre-commit", f"touch {world.root}/reached; sleep 600")
    before = task.state()
    with ThreadPoolExecutor() as pool:
        error = pool.submit(refusal, demo, "commit", message="Work")
        eventually((world.root / "reached").exists)
        assert refusal(demo, "merge")["kind"] == "busy"
        demo.interrupt()
        assert "stopped" in error.result()["message"]
    assert task.state() == before
    hook.unlink()
    assert demo.post(COMMIT)["message"] == "Task c"


def test_a_project_in_a_subfolder_and_a_first_commit(demo, shop, project):
    shop.write({"web/page.txt": "new\n", "b.txt": "outside\n"})
    demo.say("hello", project=str(shop.path / "web"))
    demo.post(COMMIT, message="Page", files=["page.txt"])
    assert shop.git("status", "--short") == " M b.txt"

    shop.git("init", str(project))
    (project / "first.txt").write_text("first\n")
    demo.say("hello", project=str(project))
    assert demo.post(COMMIT, message="First", files=["first.txt"])["files"] == ["first.txt"]
