"""Lays out shared skills in a folder of ours, where an engine can load them. All of it blocks."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from claudex.protocol.toolkit import SkillFolder

FOLDER = "shared-skills"


def lay_out(
    home: Path, skills: Iterable[SkillFolder], files: Callable[[SkillFolder], dict[str, str]]
) -> str:
    """A folder with `skills/NAME` for each. Its path changes with its content."""
    planned = {s.name: (files(s), sorted(Path(s.path).iterdir())) for s in skills}
    digest = hashlib.sha256(ascii(planned).encode()).hexdigest()[:12]
    done = home / FOLDER / digest
    if not done.exists():
        done.parent.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=done.parent))
        try:
            for name, (written, linked) in planned.items():
                _fill(draft / "shared/skills" / name, written, linked)
            draft.rename(done)
        except OSError:
            shutil.rmtree(draft)
            if not done.exists():  # If it does, another chat has just made it.
                raise
    return str(done / "shared")


def clear(home: Path) -> None:
    """While no engine runs. What a chat still needs is laid out again, at the same path."""
    shutil.rmtree(home / FOLDER, ignore_errors=True)


def _fill(folder: Path, written: Mapping[str, str], linked: Iterable[Path]) -> None:
    """Every write comes before any link, so that none can go through one into the user's folder."""
    for name, text in written.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    _link(folder, linked)


def _link(folder: Path, sources: Iterable[Path]) -> None:
    for source in sources:
        if not (link := folder / source.name).exists():
            link.symlink_to(source)
        elif link.is_dir() and source.is_dir():
            _link(link, source.iterdir())
