"""Which of this machine's files a program needs, wherever it is installed, and no more."""

import sys
import sysconfig
from collections.abc import Iterable, Sequence
from pathlib import Path

from claudex.sandbox.node import Node

# A virtual environment's interpreter is a link or a copy, and its packages are not wanted.
PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def runtimes(node: Node | None, home: Path) -> tuple[list[Path], dict[str, Path]]:
    """The files of Python and of Node, and their programs by name."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [PYTHON, library, library.resolve(), *shared_libraries(PYTHON, home)]
    if not node:
        return files, {"python3": PYTHON}
    files += [node.program, *package(node.npm), *shared_libraries(node.program, home)]
    npx = node.npm.with_name(node.npm.name.replace("npm", "npx"))
    return files, {"python3": PYTHON, "node": node.program, "npm": node.npm, "npx": npx}


def less_private(paths: Iterable[Path], private: Sequence[Path]) -> list[Path]:
    """Those that exist, and that can be shown without showing a private folder within them."""
    return sorted(
        {p for p in paths if p.exists() and not any(each.is_relative_to(p) for each in private)}
    )


def shared_libraries(program: Path, home: Path) -> list[Path]:
    """Those of its prefix. One such as ~/.local has other things in its lib folder too."""
    prefix = program.parent.parent
    if prefix == home.resolve() / ".local" or home.resolve().is_relative_to(prefix):
        return sorted([*prefix.glob("lib/lib*.so*"), *prefix.glob("lib/lib*.dylib")])
    return [prefix / "lib"]


def package(program: Path) -> list[Path]:
    """`program` has no link in its path. A CLI may fail without the rest of its package."""
    for folder in program.parents:
        within = folder.parent.parent if folder.parent.name.startswith("@") else folder.parent
        if within.name == "node_modules" and not folder.name.startswith("@"):
            # A launcher's binary is in a package such as NAME-linux-x64, below it or beside it.
            return [folder, *sorted(folder.parent.glob(f"{folder.name}-{sys.platform}-*"))]
    if any(program.parent.parent.glob("*-package.json")):
        return [program.parent.parent]
    return [program]
