"""Installs the pinned agents from npm into the user's cache, once for every checkout."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

PINS = [Path(__file__).with_name(name) for name in (".npmrc", "package.json", "package-lock.json")]


def installed():
    """The `node_modules` of exactly these pins."""
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in PINS)).hexdigest()[:16]
    folder = user_cache_path("claudex-tests") / f"agents-{digest}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            print(f"Installing Gemini CLI and OpenCode into {folder}", file=sys.stderr)
            for file in PINS:
                shutil.copy(file, folder)
            subprocess.run(["npm", "ci", "--loglevel=error"], cwd=folder, check=True)
            (folder / "done").touch()
    return folder / "node_modules"


if __name__ == "__main__":
    installed()
