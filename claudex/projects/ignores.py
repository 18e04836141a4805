"""The ignore rules that reach a project from outside it, respelt to apply from within."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs.unix import Unix


def inherited(project: Path, root: Path) -> bytes:
    """The user's own, the repository's, and those of each folder above. The last match wins."""
    sources = [(root, Unix("git").user_config_path / "ignore")]
    sources.append((root, root / ".git/info/exclude"))
    above = (folder for folder in reversed(project.parents) if folder.is_relative_to(root))
    sources += [(folder, folder / ".gitignore") for folder in above]
    return b"\n".join(
        rule for base, file in sources for rule in _rules(file, project.relative_to(base))
    )


def _rules(file: Path, way_down: Path) -> Iterator[bytes]:
    prefix = b"".join(bytes(Path(part)) + b"/" for part in way_down.parts)
    with suppress(OSError):
        for line in file.read_bytes().splitlines() if file.is_file() else ():
            sign, pattern = (b"!", line[1:]) if line.startswith(b"!") else (b"", line)
            if b"/" not in pattern.rstrip(b"/ ") or pattern.startswith(b"**/"):
                yield line
            elif (anchored := pattern.removeprefix(b"/")).startswith(prefix):
                yield sign + b"/" + anchored.removeprefix(prefix)
