"""The user's repository, and views of it. All of it blocks.

Git is asked three things in the repository itself: where it is, how it is configured, and where its
refs lead. None of them runs a command or writes. All else is asked of a *view*: a git directory of
ours with their index, their objects and a fixed list of their settings. So what git reports is what
it would tell the user, while no hook, monitor, driver or remote of the folder's can be reached.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from claudex.projects import git
from claudex.projects.git import Git
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Record

# They decide what is ignored or changed, and none of them names a command.
_SETTINGS = re.compile(
    rb"core\.(attributesfile|autocrlf|eol|excludesfile|filemode|ignorecase|precomposeunicode"
    rb"|symlinks)|diff\.(algorithm|indentheuristic)"
)
_FILTER = re.compile(rb"filter\.(.+)\.(clean|process)", re.DOTALL)
_USERS_OWN = (b"system", b"global", b"command")
_PASSED_ON = re.compile(r"HOME|PATH|XDG_CONFIG_HOME|GIT_CONFIG_\w+|GIT_CEILING_DIRECTORIES")


class Repository(Record, frozen=True):
    """`filters` are the clean filters in the user's own configuration.

    `withheld` names those that only the repository's configuration defines, which never run.
    """

    root: bytes
    git_dir: bytes
    common_dir: bytes  # Shared by its linked worktrees.
    object_format: str
    settings: dict[bytes, bytes]
    filters: dict[bytes, bytes]
    withheld: frozenset[bytes]

    @property
    def index(self) -> bytes:
        return self.git_dir + b"/index"

    def commit(self) -> str:
        """Empty before the first commit."""
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD")

    def head(self) -> str:
        """The branch and the commit, as the user is shown them."""
        branch = self.ask("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
        return f"{branch} {self.commit()[:10]}".strip()

    def ask(self, *args: str) -> str:
        """Only for a question about refs, commits or settings. Empty if git has no answer."""
        answer = _theirs(b"/").using(GIT_DIR=self.git_dir)(*args, worst=128)
        return answer.decode(errors="replace").strip()


def root_of(folder: Path) -> Path:
    """The top of the repository that the folder is in, or the folder itself."""
    if not git.is_installed():
        return _nearest(folder) or folder
    found = _locate(folder)
    return Path(os.fsdecode(found[0])) if found else folder


def discover(folder: Path) -> Repository | None:
    if not (found := _locate(folder)):
        return None
    root, git_dir, common_dir, object_format = found
    settings, filters, named = {}, {}, set()
    listed = _theirs(root).records("config", "--list", "--show-scope", "-z")
    for scope, item in zip(listed, listed, strict=True):
        key, has_value, value = item.partition(b"\n")
        if _SETTINGS.fullmatch(key):
            settings[key] = value if has_value else b"true"
        elif driver := _FILTER.fullmatch(key):
            named.add(driver[1])
            if scope in _USERS_OWN:
                filters[key] = value
    withheld = frozenset(named - {key[len("filter.") :].rpartition(b".")[0] for key in filters})
    return Repository(
        root, git_dir, common_dir, object_format.decode(), settings, filters, withheld
    )


def make_view(directory: Path, repository: Repository | None, *, copy: bool = True) -> None:
    """Without `copy` the view has the user's index itself, so it must only be listed."""
    git.lay_out(directory)
    if not repository:
        return
    if repository.object_format != "sha1":
        (directory / "config").write_text(
            "[core]\nrepositoryformatversion = 1\n"
            f"[extensions]\nobjectformat = {repository.object_format}\n"
        )
    common, own = Path(os.fsdecode(repository.common_dir)), Path(os.fsdecode(repository.git_dir))
    (directory / "objects/info/alternates").write_bytes(_quoted(bytes(common / "objects")) + b"\n")
    for name in ("info/exclude", "info/attributes"):
        (directory / name).symlink_to(common / name)
    if not copy:
        (directory / "index").symlink_to(own / "index")
    for file in [*([own / "index"] if copy else []), *own.glob("sharedindex.*")]:
        with suppress(FileNotFoundError), file.open("rb") as source:
            with (directory / file.name).open("wb") as target:
                shutil.copyfileobj(source, target)
            # Git tells from the index's own time which entries it cannot take on trust.
            written = os.fstat(source.fileno()).st_mtime_ns
            os.utime(directory / file.name, ns=(written, written))


def view(
    directory: Path, repository: Repository | None, folder: bytes, *, filters: bool = False
) -> Git:
    """Git in `folder`, through a view that has been made. Paths are relative to the folder."""
    settings = {
        b"core.quotepath": b"false",
        b"core.untrackedcache": b"false",
        b"core.safecrlf": b"false",
        **(repository.settings if repository else {}),
        **(repository.filters if repository and filters else {}),
    }
    environment: dict[str, str | bytes] = {
        **_passed_on(),  # For `~`, and the ignore and attributes files that need no setting.
        **git.bare_environment(),
        "GIT_DIR": str(directory),
        "GIT_WORK_TREE": repository.root if repository else folder,
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    environment.pop("GIT_CONFIG_PARAMETERS", None)
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return Git(folder, environment)


@contextmanager
def temporary_view(repository: Repository | None, *, copy: bool) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="claudex-view-") as directory:
        make_view(Path(directory), repository, copy=copy)
        yield Path(directory)


def submodules(through: Git, folder: Path) -> Iterator[tuple[bytes, Repository]]:
    """Those that are checked out. Left to itself, git would enter them with their own settings."""
    for row in through.records("ls-files", "--stage", "-z"):
        if row.startswith(b"160000") and (inner := at(folder, path := row.partition(b"\t")[2])):
            yield path, inner


def at(folder: Path, path: bytes) -> Repository | None:
    """The repository whose top is just there."""
    top = folder / os.fsdecode(path)
    return discover(top) if _has_git(top) and top.resolve() == top else None


def _locate(folder: Path) -> list[bytes] | None:
    if not (top := _nearest(folder)):
        return None
    theirs = _theirs(bytes(top))
    asked = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format")
    try:
        found = theirs("rev-parse", "--path-format=absolute", *asked).split(b"\n")[:-1]
    except Refusal:
        return None
    # `core.worktree` could claim any other folder, such as the user's home, as the top.
    return found if len(found) == len(asked) and found[0] == bytes(top) else None


def _nearest(folder: Path) -> Path | None:
    return next(filter(_has_git, (folder, *folder.parents)), None)


def _has_git(folder: Path) -> bool:
    """An empty `.git`, as an engine's sandbox leaves behind, is none."""
    with suppress(OSError):
        return (folder / ".git").is_file() or os.path.lexists(folder / ".git/HEAD")
    return False


def _theirs(folder: bytes) -> Git:
    return Git(folder, _passed_on() | {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": ""}, patience=10)


def _passed_on() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}


def _quoted(path: bytes) -> bytes:
    return b'"%b"' % re.sub(rb'["\\]', rb"\\\g<0>", path)
