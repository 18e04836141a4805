"""The configuration: flags, then the environment, then one `.env` file."""

import logging
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from claudex.builds import settings as browsers
from claudex.builds.pictures import settings as images
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.prompts import settings as prompts
from claudex.builds.prompts.settings import PromptSettings
from claudex.builds.publish import settings as netlify
from claudex.builds.publish.settings import NetlifySettings
from claudex.engines.catalog import Engines, installed
from claudex.engines.description import Engine
from claudex.notifications import settings as notify
from claudex.notifications.settings import NotifySettings
from claudex.protocol.failures import Refusal, os_errors
from claudex.protocol.records import Provider
from claudex.protocol.setting_values import seconds, switch, word
from claudex.remote import settings as remote
from claudex.sandbox.e2b import settings as e2b
from claudex.sandbox.e2b.settings import E2BSettings
from claudex.speech import settings as speech
from claudex.speech.settings import SpeechSettings
from claudex.web.reach import Reach

log = logging.getLogger(__name__)

DEFAULT_PORT = 4317
NAMES_OF_SETTINGS = (
    "GATEWAY_MODE",
    *(e.identity.setting(suffix) for suffix in ("PATH", "MODEL") for e in installed().values()),
    *("CLAUDEX_TOKEN", "CLAUDEX_DATA_DIR", "CLAUDEX_SPARE", "CLAUDEX_ENGINES"),
    *("CLAUDEX_IDLE_SECONDS", "CLAUDEX_SILENCE_SECONDS", "CLAUDEX_WORKTREES_DIR"),
    *remote.NAMES,
    *notify.NAMES,
    *e2b.NAMES,
    *prompts.NAMES,
    *images.NAMES,
    *netlify.NAMES,
    *browsers.NAMES,
    *speech.NAMES,
)


@dataclass(frozen=True, slots=True)
class Settings:
    data_dir: Path
    mode: str | None = None  # None if nobody chose, which is demo for a new server.
    port: int = DEFAULT_PORT
    token: str | None = None
    programs: Mapping[Provider, str] = field(default_factory=dict)
    models: Mapping[Provider, str | None] = field(default_factory=dict)
    engine_environment: Mapping[str, str] = field(default_factory=dict)
    idle_seconds: float = 600
    silence_seconds: float = 30
    e2b: E2BSettings = field(default_factory=E2BSettings)
    prompts: PromptSettings = field(default_factory=PromptSettings)
    images: ImageSettings = field(default_factory=ImageSettings)
    speech: SpeechSettings = field(default_factory=SpeechSettings)
    spare: bool = False
    ephemeral: bool = False  # The CLIs keep no file of any session.
    engines: Engines = field(default_factory=lambda: Engines(installed().values()))
    engines_file: Path | None = None  # It need not exist.
    reach: Reach = field(default_factory=Reach)
    notify: NotifySettings = field(default_factory=NotifySettings)
    worktrees_dir: Path | None = None  # None for one in the data folder.
    netlify: NetlifySettings = field(default_factory=NetlifySettings)
    on_path: Mapping[Provider, str] = field(default_factory=dict)  # Bare names, which may move.
    browsers: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return self.mode == "live"

    def command_of(self, engine: Engine) -> tuple[str, ...]:
        """Without a command of its own, an added engine runs the program of its kind."""
        program, *arguments = engine.command or (self._program_now(engine.kind),)
        if engine.identity.kind:
            program = _program(program, engine.environment(self.engine_environment))
        return program, *arguments

    @property
    def named_programs(self) -> dict[Provider, str]:
        """As `programs`, but with a bare name for each that is to be looked up on the PATH."""
        return {**self.programs, **self.on_path}

    def _program_now(self, kind: Provider) -> str:
        return _program(self.named_programs.get(kind, kind), self.engine_environment)

    def current_engines(self) -> Engines:
        """As the file has them now. It blocks."""
        return load_engines(self.engines_file, self.engine_environment)

    def model_of(self, engine: Engine) -> str | None:
        return engine.model or self.models.get(engine.identity.provider)


def load(
    environment: Mapping[str, str],
    *,
    mode: str | None = None,
    port: int = DEFAULT_PORT,
    data_dir: Path | None = None,
    env_file: Path | None = None,
) -> Settings:
    """Raises a Refusal that names the setting at fault."""
    values = _read(env_file) | {name: text for name, text in environment.items() if text}
    mode = mode or values.get("GATEWAY_MODE", "").strip().lower() or None
    if mode not in (None, "demo", "live"):
        raise Refusal("bad_request", "GATEWAY_MODE must be demo or live, not '{mode}'.", mode=mode)
    data_dir = data_dir or Path(
        values.get("CLAUDEX_DATA_DIR", platformdirs.user_data_dir("claudex"))
    )
    engines, engines_file = installed(), _engines_file(values)
    worktrees = values.get("CLAUDEX_WORKTREES_DIR")
    dropped = {"E2B_API_KEY", netlify.TOKEN}.union(
        *(engine.dropped_variables for engine in engines.values())
    )
    named = {k: values.get(e.identity.setting("PATH"), k) for k, e in engines.items()}
    return Settings(
        data_dir.expanduser().absolute(),
        mode,
        port,
        word(values, "CLAUDEX_TOKEN"),
        {key: _program(name, values) for key, name in named.items()},
        {key: word(values, engine.identity.setting("MODEL")) for key, engine in engines.items()},
        {k: v for k, v in environment.items() if not k.startswith("CLAUDEX_") and k not in dropped},
        seconds(values, "CLAUDEX_IDLE_SECONDS", 600),
        seconds(values, "CLAUDEX_SILENCE_SECONDS", 30),
        e2b.read(values),
        prompts.read(values),
        images.read(values),
        speech.read(values),
        switch(values, "CLAUDEX_SPARE", default=True),
        engines=load_engines(engines_file, environment),
        engines_file=engines_file,
        netlify=netlify.read(values),
        reach=remote.read(values),
        on_path={key: name for key, name in named.items() if "/" not in name},
        notify=notify.read(values),
        browsers=browsers.read(values),
        worktrees_dir=Path(worktrees).expanduser().absolute() if worktrees else None,
    )


def load_engines(path: Path | None, environment: Mapping[str, str]) -> Engines:
    """A mistake in the file is among the result's `problems`, and the other engines work."""
    if not path or not os.path.lexists(path):
        return Engines(installed().values())
    from claudex.engines import named

    return named.load(path, environment)


def _engines_file(values: Mapping[str, str]) -> Path:
    usual = platformdirs.user_config_path("claudex") / "engines.toml"
    return Path(values.get("CLAUDEX_ENGINES", usual)).expanduser().absolute()


def _read(named: Path | None) -> dict[str, str]:
    # Never the current folder's file: that may be a stranger's repository.
    path = named or platformdirs.user_config_path("claudex") / ".env"
    if not named and not path.exists():
        return {}
    from dotenv import dotenv_values

    unreadable = os_errors("bad_request", "Cannot read {path}: {cause}.", path=path)
    try:
        with unreadable, path.open(encoding="utf-8-sig") as file:
            values = dotenv_values(stream=file, interpolate=False)
    except UnicodeDecodeError as error:
        raise Refusal("bad_request", "{path} is not UTF-8. Save it as UTF-8.", path=path) from error
    for name in values.keys() - NAMES_OF_SETTINGS:
        log.warning("%s: %r is not a Claudex setting, and engines do not get it.", path, name)
    return {name: text for name, text in values.items() if text and name in NAMES_OF_SETTINGS}


def _program(named: str, values: Mapping[str, str]) -> str:
    """Absolute where it can be, because engines start in another folder."""
    program = str(Path(named).expanduser())
    if "/" in named:
        return str(Path(program).absolute())
    found = shutil.which(program, path=values.get("PATH", ""))
    return str(Path(found).absolute()) if found else program
