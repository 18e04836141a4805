"""What Gemini CLI needs from the disk before it starts: its seed, its keys and its policies."""

import hashlib
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio
from dotenv import dotenv_values
from msgspec.structs import replace

from claudex.engines.acp.dialect import SEED
from claudex.protocol.machine import PASSING, Spawn
from claudex.sandbox import Launcher

log = logging.getLogger(__name__)

HOME_VARIABLE = "GEMINI_CLI_HOME"
_OWNER = ".project_root"
# It takes these from any folder's `.env`, trusted or not, unless they are set already.
_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")


class _Registry(msgspec.Struct):
    projects: dict[str, str] = {}


def find_home(environment: Mapping[str, str]) -> Path:
    above = environment.get(HOME_VARIABLE) or environment.get("HOME") or Path.home()
    return Path(above, ".gemini")


async def prepare(environment: Mapping[str, str], launcher: Launcher, spawn: Spawn) -> Spawn:
    return await trio.to_thread.run_sync(_prepare, environment, spawn)


def _prepare(environment: Mapping[str, str], spawn: Spawn) -> Spawn:
    home = find_home(environment)
    try:
        _plant_seed(_state_folder(home, str(Path(spawn.cwd).resolve())), spawn)
    except OSError as error:  # Then it cannot be loaded, and a transcript goes instead.
        log.warning("Cannot write to %s: %s", home, error)
    own = _users_variables(home)
    unset = (name for name in {*_KEYS, *own} if name not in environment)
    keys = {name: own.get(name) or "" for name in unset}
    # A policy on the command line replaces the user's own, unless those are named too.
    return replace(spawn, argv=(*spawn.argv, f"--policy={home / 'policies'}"), env=keys | spawn.env)


def _users_variables(home: Path) -> dict[str, str | None]:
    """It reads its own `.env` only when it works in a trusted folder."""
    with suppress(OSError, UnicodeError):
        if (home / ".env").is_file():
            return dotenv_values(home / ".env", interpolate=False, encoding="utf-8-sig")
        shared = dotenv_values(home.parent / ".env", interpolate=False, encoding="utf-8-sig")
        return {name: shared[name] for name in _KEYS if name in shared}
    return {}


def _plant_seed(state: Path, spawn: Spawn) -> None:
    for path, data in spawn.files.items():
        if path.endswith(SEED):
            short_id = Path(path).name.removeprefix(PASSING)[:8]
            (state / "chats").mkdir(parents=True, exist_ok=True)
            (state / f"chats/session-claudex-{short_id}.jsonl").write_bytes(data)


def _state_folder(home: Path, folder: str) -> Path:
    """Where it keeps a folder's sessions. If there is none yet, it adopts the one made here."""
    with suppress(OSError, KeyError, msgspec.DecodeError):
        registry = msgspec.json.decode((home / "projects.json").read_bytes(), type=_Registry)
        return home / "tmp" / registry.projects[folder]
    for owner in home.glob(f"tmp/*/{_OWNER}"):
        if owner.read_bytes().strip() == folder.encode():
            return owner.parent
    state = home / "tmp" / f"claudex-{hashlib.sha256(folder.encode()).hexdigest()[:12]}"
    state.mkdir(parents=True, exist_ok=True)
    (state / _OWNER).write_bytes(folder.encode())
    return state
