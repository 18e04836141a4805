"""What builds are given, beyond what every actor is."""

from dataclasses import dataclass

from claudex.actors.chats import Chats
from claudex.actors.services import Services
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.prompts.settings import PromptSettings
from claudex.sandbox.host_info import HostInfo


@dataclass(frozen=True)
class BuildServices(Services):
    chats: Chats
    host_info: HostInfo
    images: ImageSettings
    prompts: PromptSettings
