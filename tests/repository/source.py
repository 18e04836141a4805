"""The package's source, for tests of its structure."""

from pathlib import Path

ROOT = Path(__file__).parents[2]


def sources(*patterns):
    """By path, from the repository's root."""
    found = {}
    for pattern in patterns or ["**/*.py"]:
        paths = sorted((ROOT / "claudex").glob(pattern))
        assert paths, pattern
        found |= {path.relative_to(ROOT): path.read_text() for path in paths}
    return found


def faults(check, files):
    return {str(path): found for path, text in files.items() if (found := check(path, text))}
