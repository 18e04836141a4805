"""Random repositories, turns and hand edits. The oracles are real git and a copy of the tree."""

import os
import random
import shutil
import subprocess
import time

import pytest

from claudex.projects.files import find_files
from claudex.projects.working_diff import working_diff
from claudex.protocol.failures import Refusal
from tests.projects.folders import commit, git, tree, write
from tests.soak import scale

SEEDS = scale(16, 60)
FOLDERS = ["", "", "src/", "src/deep/", "build/", ".hidden/", "a b/", "新/"]
NAMES = ["a.txt", "b.ini", "c.log", "d.dat", "e.c", "f.u16", "sp ace", "café", "-dash", ":colon"]
NAMES += ["st*r", 'q"uote', "tab\t.txt", "new\nline", "back\\slash", os.fsdecode(b"latin\xe9")]
RULES = ["*.log", "*.ini", "build/", "/a.txt", "!c.log", "deep/", "**/d.dat", "src/*.c", "caf*"]
ATTRIBUTES = ["* text=auto", "*.txt eol=crlf", "*.txt text", "*.c ident", "*.dat filter=own"]
ATTRIBUTES += ["*.ini filter=local", "*.log -text", "*.dat binary"]
SETTINGS = [
    ("core.autocrlf", "true"),
    ("core.autocrlf", "input"),
    ("core.eol", "crlf"),
    ("core.fileMode", "false"),
    ("core.untrackedCache", "true"),
    ("core.splitIndex", "true"),
    ("core.trustctime", "false"),
    ("feature.manyFiles", "true"),
    ("status.showUntrackedFiles", "no"),
    ("diff.noprefix", "true"),
    ("color.ui", "always"),
    ("core.excludesFile", "~/ignored"),
]
MODES = [0o644, 0o644, 0o644, 0o755, 0o600, 0o664, 0o700]
ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


def content(rng):
    lines = [f"line {rng.random()} $Id$".encode() for _ in range(rng.randrange(1, 6))]
    endings = rng.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n"]])
    text = b"".join(line + rng.choice(endings) for line in lines)
    return rng.choice([text, text, text, b"\xef\xbb\xbf" + text, text[:-1], b"\0" + text, b""])


def files_in(folder):
    return sorted(name for name, (_, data) in tree(folder).items() if data is not None)


def create(rng, folder):
    path = folder / (rng.choice(FOLDERS) + rng.choice(NAMES))
    blocked = any(p.is_symlink() or p.is_file() for p in path.parents if folder in p.parents)
    if blocked or os.path.lexists(path):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if rng.random() < 0.15:
        path.symlink_to(rng.choice(["a.txt", "../nowhere", "src"]))
    else:
        path.write_bytes(content(rng))
        path.chmod(rng.choice(MODES))


def change(rng, folder, spared=()):
    """One thing that a command might do."""
    names = [n for n in files_in(folder) if ".git" not in n and n not in spared]
    how = rng.choice(["create", "append", "same size", "delete", "chmod", "rename", "swap", "tree"])
    if how == "create" or not names:
        return create(rng, folder)
    path = folder / rng.choice(names)
    if how == "delete":
        path.unlink()
    elif how == "rename":
        path.rename(path.with_name(f"moved{rng.randrange(10**6)}"))
    elif how == "swap":
        path.unlink()
        write(path, {"inside": "x"}) if rng.random() < 0.5 else path.symlink_to("src")
    elif how == "tree":
        inside = list(path.parent.rglob(".git*"))
        if path.parent != folder and not spared and not inside:
            moved = path.parent.with_name(f"moved{rng.randrange(10**6)}")
            shutil.rmtree(path.parent) if rng.random() < 0.5 else path.parent.rename(moved)
    elif path.is_symlink():
        pass
    elif how == "chmod":
        path.chmod(rng.choice(MODES))
    elif how == "append":
        path.write_bytes(path.read_bytes() + content(rng))
    else:
        path.write_bytes(path.read_bytes().replace(b"line", b"LINE", 1))
    return None


def some(rng, choices):
    return rng.sample(choices, rng.randrange(4))


def lines(rng, choices):
    return "".join(f"{line}\n" for line in some(rng, choices))


def make_project(rng, root, home):
    """Gives the project's folder, and the tops of the repositories whose files are in it."""
    write(home, {"ignored": lines(rng, RULES), ".config/git/ignore": lines(rng, RULES)})
    for side in ("clean", "smudge"):
        git(home, "config", "--global", f"filter.own.{side}", ROT13)
    top = root / "top"
    write(top, {".gitattributes": lines(rng, ATTRIBUTES), "src/kept": "kept"})
    git(top, "init", f"--object-format={rng.choice(['sha1', 'sha1', 'sha256'])}")
    for key, value in some(rng, SETTINGS):
        git(top, "config", rng.choice(["--global", "--local"]), key, value)
    for side in ("clean", "smudge"):
        git(top, "config", f"filter.local.{side}", ROT13)
    for _ in range(25):
        create(rng, top)
    shape = rng.choice(["top", "top", "clone", "worktree", "subfolder", "submodule", "no commit"])
    git(top, "add", "--all", "--force")
    if shape != "no commit":
        git(top, "commit", "-m", "First")
    write(top, {".git/info/exclude": lines(rng, RULES)})
    if shape == "worktree":
        git(top, "worktree", "add", top := root / "linked")
    elif shape == "clone":
        git(root, "clone", top, top := root / "clone")
    elif shape == "submodule" and b"sha1" in git(top, "rev-parse", "--show-object-format"):
        write(root / "library", {"a.txt": "one\n", "src/e.c": "two\n"})
        commit(root / "library")
        git(top, "submodule", "add", root / "library", "sub")
        git(top, "commit", "-m", "Second")
    write(top, {".gitignore": lines(rng, RULES), "src/.gitignore": lines(rng, RULES)})
    return top / "src" if shape == "subfolder" else top


def listed(folder, *flags):
    """What `git ls-files` says, submodules included."""
    found = set(os.fsdecode(git(folder, "ls-files", "-z", *flags)).split("\0")[:-1])
    if (folder / "sub/.git").exists():
        found |= {f"sub/{name}" for name in listed(folder / "sub", *flags)}
    return found - {"sub"}


def visible(folder):
    return listed(folder, "--cached", "--others", "--exclude-standard")


def status(folder):
    """The paths in which `git status` sees the working tree differ from the last commit."""
    prefix = os.fsdecode(git(folder, "rev-parse", "--show-prefix"))[:-1]
    asked = ("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    rows = os.fsdecode(git(folder, "--no-optional-locks", *asked, ".")).split("\0")[:-1]
    found = {row[3:].removeprefix(prefix): row[:2] for row in rows}
    if (folder / "sub/.git").exists():
        found |= {f"sub/{name}": state for name, state in status(folder / "sub").items()}
    return found


def shown(name):
    return os.fsencode(name).decode(errors="replace")


def paths_of(diff):
    """Git reads the diff back, which also shows that it is well formed."""
    command = ["git", "apply", "--numstat", "-z", "--allow-empty"]
    done = subprocess.run(command, input=diff.encode(), capture_output=True, check=True, cwd="/")
    return {row.split("\t", 2)[2] for row in done.stdout.decode().split("\0")[:-1]}


def check_against_git(project, data):
    states = status(project)
    answer = working_diff(project, 0, data)
    ours = paths_of(answer["diff"])
    # Status calls a file modified when its size changed, even if it is the same once converted;
    # and it lists what was staged and then taken back. Here a diff has nothing to show.
    doubtful = {name for name, state in states.items() if state not in ("??", " D", "A ", "D ")}
    if git(project, "rev-list", "--all", "-1"):
        asked = ("diff", "HEAD", "--numstat", "-z", "--relative", "--no-renames")
        rows = os.fsdecode(git(project, "-c", "diff.autoRefreshIndex=false", *asked)).split("\0")
        doubtful -= {
            row.split("\t", 2)[2] for row in rows[:-1] if not row.startswith(("0\t0", "-"))
        }
    unfiltered = set(answer.get("unfiltered", ()))
    assert all(name.endswith(".ini") for name in unfiltered)
    doubtful |= unfiltered
    assert ours - set(map(shown, doubtful)) == set(map(shown, states.keys() - doubtful))
    there = {n for n in visible(project) if n.isprintable() and (project / n).is_file()}
    assert set(find_files(project, ".c")["files"]) == {
        n for n in there if "c" in n.partition(".")[2]
    }


def in_scope(copy, names):
    return {name: copy.get(name) for name in names if copy.get(name, (0, None))[1] is not None}


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_a_turn_is_shown_and_undone_exactly(tmp_path, home, player, seed):
    rng = random.Random(seed)
    project = make_project(rng, tmp_path, home)
    if seed % 8 == 0:
        time.sleep(2.1)  # Until no file is recent, and only git's own comparison is left.
    for _ in range(3):
        for _ in range(rng.randrange(3)):
            change(rng, project)
        if rng.random() < 0.3:
            git(project, "add", "--all", ".")
        repository = {p: tree(p, ()) for p in tmp_path.glob("*/.git") if p.is_dir()}
        before, was_visible = tree(project), visible(project)

        turn = await player.begin(project)
        if rng.random() < 0.5:
            async with turn.waiting():
                change(rng, project, spared=["no folder is moved"])
                before, was_visible = tree(project), visible(project)
        for _ in range(rng.randrange(1, 7)):
            change(rng, project)
        await turn.end()
        assert {p: tree(p, ()) for p in repository} == repository

        after, names = tree(project), was_visible | visible(project)
        old, new = in_scope(before, names), in_scope(after, names)
        differing = {n for n in old.keys() | new.keys() if old.get(n) != new.get(n)}
        assert sorted(turn.paths) == sorted(map(shown, differing))
        if not differing:
            continue
        assert paths_of(await turn.diff()) <= set(turn.paths)
        if rng.random() < 0.5:
            turn.prune()

        ignored = {*before, *after} - names
        if any(n.startswith(f"{file}/") for n in in_scope(after, ignored) for file in old):
            with pytest.raises(Refusal, match="overlap"):  # An ignored file stands in the way.
                await turn.undo()
            assert tree(project) == after
            continue
        await turn.undo()
        undone = tree(project)
        assert in_scope(undone, names) == old
        assert in_scope(undone, ignored) == in_scope(after, ignored)
        if in_scope(before, ignored) == in_scope(after, ignored):
            assert undone == before
        await turn.redo()
        assert tree(project) == after
        if rng.random() < 0.5:
            await turn.undo()
    check_against_git(project, tmp_path / "kept")
