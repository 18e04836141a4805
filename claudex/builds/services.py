"""What build mode is given: the services of every actor, and its own settings."""

from dataclasses import dataclass, field

from claudex.actors.chats import Chats
from claudex.actors.services import Services
from claudex.builds.pictures.pace import Paces
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.prompts.settings import PromptSettings
from claudex.builds.publish.settings import NetlifySettings
from claudex.sandbox.host_info import HostInfo


@dataclass(frozen=True)
class BuildServices:
    core: Services
    chats: Chats
    host_info: HostInfo
    images: ImageSettings
    prompts: PromptSettings
    browsers: tuple[str, ...]
    netlify: NetlifySettings = field(default_factory=NetlifySettings)
    openverse: Paces = field(default_factory=Paces)
