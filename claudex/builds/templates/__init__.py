"""The projects that a build starts from."""

from pathlib import Path

from claudex.builds.pictures import site

_FOLDER = Path(__file__).parent


def files(template: str) -> dict[str, bytes]:
    """Each file of `react` or `static`, by its path in the workspace."""
    root = _FOLDER / template
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    if not paths:
        raise LookupError(f"There is no template called {template!r}.")
    own = {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
    return own | site.empty(template)
