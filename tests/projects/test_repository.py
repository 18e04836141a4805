"""Git is the authority: on what a repository is, on the working diff, and on the files for `@`."""

import os

import pytest

from claudex.projects import git as git_module
from claudex.projects.files import find_files
from claudex.projects.repository import root_of
from claudex.projects.working_diff import working_diff
from claudex.protocol.failures import Refusal
from tests.projects.folders import commit, git, write


@pytest.fixture
def project(tmp_path, home):
    home.mkdir()
    write(folder := tmp_path / "project", {"a.txt": "one\n"})
    commit(folder)
    return folder


def diff(folder):
    return working_diff(folder, 0, folder / "no data")["diff"]


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_what_git_converts_or_ignores_is_no_change(project, home, scope):
    git(project, "config", scope, "filter.upper.clean", "tr a-z A-Z")
    git(project, "config", scope, "core.excludesFile", "~/ignored")
    write(home, {"ignored": "*.swp\n"})
    write(project, {".gitattributes": "*.bat eol=crlf\n*.big filter=upper\n", "a.swp": ""})
    write(project, {"run.bat": "one\r\n", "model.big": "weights\n"})
    commit(project)
    assert diff(project) == ""
    write(project, {"run.bat": "two\r\n", "model.big": "WRITTEN\n"})
    assert diff(project) == git(project, "diff", "HEAD").decode() != ""
    unfiltered = working_diff(project, 0, home).get("unfiltered")
    assert unfiltered == (["model.big"] if scope == "--local" else None)


def test_a_linked_worktree_has_its_repositorys_excludes(project):
    git(project, "worktree", "add", linked := project.parent / "linked")
    write(project, {".git/info/exclude": "notes\n"})
    write(linked, {"notes": "mine"})
    assert (diff(linked), root_of(linked)) == ("", linked)


def test_a_tracked_file_shows_whatever_ignores_it(project):
    write(project, {".git/info/exclude": "*.txt\n", "a.txt": "two\n"})
    assert diff(project) == git(project, "diff", "HEAD").decode() != ""


def test_new_files_show_in_a_new_subfolder_and_before_the_first_commit(project, tmp_path):
    for folder in (project / "app", tmp_path / "fresh"):
        write(folder, {"main.py": "pass\n"})
    git(tmp_path / "fresh", "init")
    assert diff(project / "app") == diff(tmp_path / "fresh")
    assert "--- /dev/null\n+++ b/main.py\n@@ -0,0 +1 @@\n+pass\n" in diff(project / "app")
    with pytest.raises(Refusal, match="not in a git repository"):
        diff(tmp_path / "home")


def test_no_command_that_the_folder_names_is_run(project, tmp_path):
    write(tmp_path / "library", {"b.txt": "one\n"})
    commit(tmp_path / "library")
    git(project, "submodule", "add", tmp_path / "library", "sub")
    commit(project)
    ran = f"touch {tmp_path}/ran"
    keys = ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "diff.x.command"]
    for key in [*keys, "filter.x.clean", "filter.x.process", "core.alternateRefsCommand"]:
        git(project, "config", "--file", tmp_path / "included", key, ran)
    for folder, name in ((project, "a.txt"), (project / "sub", "b.txt")):
        git(folder, "config", "include.path", tmp_path / "included")
        write(folder, {".gitattributes": "* filter=x diff=x\n", name: "two\n"})
    assert "+++ b/a.txt" in diff(project)
    assert "+++ b/sub/b.txt" in diff(project)
    assert find_files(project, "b.txt") == {"files": ["sub/b.txt"]}
    assert not (tmp_path / "ran").exists()
    git(project, "ls-files", "--others")  # The user's own git does run them.
    assert (tmp_path / "ran").exists()


def test_a_long_diff_comes_in_pages_of_whole_lines(project, monkeypatch):
    write(project, {"long.txt": "a line 新\n" * 1000})
    whole, pages, offset = diff(project), [], 0
    monkeypatch.setattr(git_module, "DIFF_PAGE_BYTES", 5000)
    while offset is not None:
        pages.append(working_diff(project, offset, project / "no data"))
        offset = pages[-1].get("next")
    assert [page["truncated"] for page in pages] == [True, True, False]
    assert "".join(page["diff"] for page in pages) == whole


def test_only_what_git_calls_a_repository_is_one(project, tmp_path):
    for name in ("above/.git", "above/plain", "project/.hidden/.git"):
        (tmp_path / name).mkdir(parents=True)
    assert root_of(tmp_path / "above/plain") == tmp_path / "above/plain"
    assert root_of(project / ".hidden") == project
    git(project, "config", "core.worktree", tmp_path)
    assert root_of(project) == project


def test_tracked_files_are_found_wherever_they_are_and_ignored_ones_by_their_path(project):
    names = [".github/workflows/ci.yml", "src/target/arm.c", "dist/app.js", "gone.c"]
    write(project, dict.fromkeys(names, "") | {".gitignore": "dist\n"})
    commit(project)
    (project / "gone.c").unlink()
    found = [
        find_files(project, q)["files"] for q in ("ci.yml", "arm.c", "app.js", names[2], "gone")
    ]
    assert found == [[names[0]], [names[1]], [], [names[2]], []]


def test_the_last_of_60000_files_is_found(project):
    blob = git(project, "rev-parse", "HEAD:a.txt").strip()
    rows = (b"100644 %b\tpkg%02d/file%05d\n" % (blob, n // 1000, n) for n in range(60_000))
    environment = {"PATH": os.environ["PATH"]}
    git_module.Git(project, environment)("update-index", "--index-info", stdin=b"".join(rows))
    write(project, {"pkg59/file59999": ""})
    assert find_files(project, "file59999") == {"files": ["pkg59/file59999"]}


@pytest.mark.parametrize("has_git", [True, False])
def test_outside_a_repository_generated_files_come_last(tmp_path, home, monkeypatch, has_git):
    write(tmp_path / "plain", {"node_modules/a.js": "", "some/long/way/down/a.js": ""})
    if not has_git:
        monkeypatch.setenv("PATH", str(home))
    found = find_files(tmp_path / "plain", "a.js")
    assert found == {"files": ["some/long/way/down/a.js", "node_modules/a.js"]}
