"""Taking edits back in a folder, all or nothing. It blocks.

New contents are written first, beside the files. The rest is renames and changes of mode, each of
which can be reversed on a full disk.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from claudex.projects.snapshots.record import Overlap, reverse
from claudex.projects.snapshots.store import Store, blobs, copy
from claudex.projects.snapshots.versions import Edit, Version, look, parents
from claudex.protocol.failures import Refusal

STAGING = ".claudex-undo"


@dataclass(slots=True)
class Plan:
    """`steps` lead from what is there now to what should be. The rest are edits that cannot go."""

    steps: list[Edit] = field(default_factory=list)
    overlapping: list[Edit] = field(default_factory=list)
    lost: list[Edit] = field(default_factory=list)

    def require_possible(self) -> None:
        if self.overlapping:
            raise _overlap(self.overlapping)
        if self.lost:
            raise Refusal(
                "conflict",
                "Nothing was changed, because Claudex has no copy of: {files}",
                files=names(self.lost),
            )


def plan(store: Store, folder: Path, edits: Iterable[Edit]) -> Plan:
    made = Plan()
    for edit in edits:
        now = current(store, folder, edit.path)
        try:
            step = Edit(edit.path, now, reverse(store, edit, now))
        except Overlap:
            if edit.is_file:
                made.overlapping.append(edit)
            continue
        if _rewrites(step) and any(version.is_lost for version in step.versions):
            made.lost.append(edit)
        elif step.before != step.after:
            made.steps.append(step)
    going = {step.path for step in made.steps if not step.after}
    for step in made.steps:
        if step.before and step.before.is_folder and step.after and not step.after.is_folder:
            inside = (folder / os.fsdecode(step.path)).rglob("*")
            if not going.issuperset(bytes(path.relative_to(folder)) for path in inside):
                made.overlapping.append(step)
    return made


def current(store: Store, folder: Path, path: bytes) -> Version | None:
    file = folder / os.fsdecode(path)
    return store.keep(bytes(file)) if _is_there(file) else None


def staging_of(folder: Path, steps: list[Edit]) -> Path:
    """As near to the files as can be, since a rename does not cross file systems."""
    common = folder / os.fsdecode(os.path.commonpath([os.path.dirname(s.path) for s in steps]))  # noqa: PTH120
    return next(p for p in (common, *common.parents) if p.is_dir() and p.resolve() == p) / STAGING


def apply(store: Store, folder: Path, steps: list[Edit]) -> None:
    """Raises a Refusal, with every file as it was, unless it says otherwise."""
    if not steps:
        return
    staging = staging_of(folder, steps)
    with _blaming(next(filter(lambda step: step.is_file, steps), steps[0])):
        staging.mkdir(mode=0o700)
    try:
        with ExitStack() as way_back:
            _Move(store, folder, staging, way_back).run(sorted(steps, key=lambda step: step.path))
            way_back.pop_all()
    except OSError as error:  # Only the way back raises this.
        kept = staging.rename(staging.with_name(f"claudex-undo-{staging.stat().st_ctime_ns}"))
        raise Refusal(
            "storage",
            "Undo stopped half way ({cause}). Copies of the files as they were are in {folder}.",
            cause=error,
            folder=kept,
        ) from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


class _Move(msgspec.Struct, frozen=True):
    store: Store
    folder: Path
    staging: Path
    way_back: ExitStack

    def run(self, steps: list[Edit]) -> None:
        """Sorted by path, a folder comes before what is in it."""
        rewritten = [step for step in steps if _rewrites(step)]
        staged = self._stage(rewritten)
        for step in steps:
            if step.before and step.before.is_folder:  # The turn may have made it read-only.
                self._chmod(step, step.before.mode | stat.S_IRWXU)
        for number, step in reversed(list(enumerate(rewritten))):
            with _blaming(step):
                self._clear(step, self.staging / f"old-{number}")
        for step in rewritten:
            with _blaming(step):
                self._fill(step, staged.get(step.path))
        for step in reversed(steps):
            if (version := step.after or step.before) and _is_there(self._file(step)):
                self._chmod(step, version.mode)
        for step in steps:
            if step.is_file and current(self.store, self.folder, step.path) != step.after:
                raise _not_written(step, "It is not as it should be afterwards")

    def _stage(self, steps: list[Edit]) -> dict[bytes, Path]:
        wanted = [(step, step.after) for step in steps if step.after and not step.after.is_folder]
        contents = blobs(self.store.git, (version.blob for _, version in wanted))
        staged: dict[bytes, Path] = {}
        for (step, version), (source, size) in zip(wanted, contents, strict=True):
            file = staged[step.path] = self.staging / f"new-{len(staged)}"
            if size < 0:
                Plan(lost=[step]).require_possible()
            with _blaming(step):
                if stat.S_ISLNK(version.mode):
                    file.symlink_to(os.fsdecode(source.read(size)))
                    continue
                with file.open("wb") as target:
                    copy(source, target, size)
                if old := look(bytes(self._file(step))):
                    with suppress(OSError):
                        os.chown(file, old.st_uid, old.st_gid)
                file.chmod(stat.S_IMODE(version.mode))
        return staged

    def _clear(self, step: Edit, aside: Path) -> None:
        file = self._file(step)
        if step.before and step.before.is_folder:
            try:
                file.rmdir()
            except OSError as error:
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
                if step.after:
                    raise _overlap([step]) from error
            else:
                self.way_back.callback(_make_folder, file, step.before.mode | stat.S_IRWXU)
        elif step.before:
            self._rename(file, aside)
            if self.store.keep(bytes(aside)) != step.before:  # It was saved just now.
                raise _overlap([step])

    def _fill(self, step: Edit, staged: Path | None) -> None:
        if not step.after:
            return
        for parent in reversed(list(parents(step.path))):
            if not (found := look(bytes(above := self.folder / os.fsdecode(parent)))):
                above.mkdir()
                self.way_back.callback(above.rmdir)
            elif not stat.S_ISDIR(found.st_mode):
                raise _overlap([step])
        if look(bytes(file := self._file(step))):
            raise _overlap([step])
        if staged:
            self._rename(staged, file)
        else:
            file.mkdir(mode=stat.S_IRWXU)
            self.way_back.callback(file.rmdir)

    def _rename(self, source: Path, target: Path) -> None:
        source.rename(target)
        self.way_back.callback(target.rename, source)

    def _chmod(self, step: Edit, mode: int) -> None:
        with _blaming(step):
            old = (file := self._file(step)).lstat().st_mode
            if old != mode and stat.S_IFMT(old) == stat.S_IFMT(mode) != stat.S_IFLNK:
                file.chmod(stat.S_IMODE(mode))
                self.way_back.callback(file.chmod, stat.S_IMODE(old))

    def _file(self, step: Edit) -> Path:
        return self.folder / os.fsdecode(step.path)


def names(edits: Iterable[Edit]) -> str:
    return ", ".join(edit.name for edit in edits)


def _is_there(file: Path) -> bool:
    """What is behind a link is not."""
    return os.path.lexists(file) and os.path.realpath(file.parent) == str(file.parent)


def _rewrites(step: Edit) -> bool:
    """Whether it takes more than a change of mode."""
    old, new = ((v.kind, v.blob) if v else None for v in (step.before, step.after))
    return old != new


def _make_folder(folder: Path, mode: int) -> None:
    folder.mkdir()
    folder.chmod(stat.S_IMODE(mode))


@contextmanager
def _blaming(step: Edit) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _not_written(step, error.strerror or error) from error


def _not_written(step: Edit, cause: object) -> Refusal:
    return Refusal(
        "storage",
        "Nothing was changed, because {file} could not be written or removed: {cause}.",
        file=step.name,
        cause=cause,
    )


def _overlap(edits: list[Edit]) -> Refusal:
    return Refusal(
        "conflict",
        "Nothing was undone, because later edits overlap this turn's in: {files}",
        files=names(edits),
    )
