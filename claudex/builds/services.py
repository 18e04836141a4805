"""What builds are given, beyond what every actor is."""

from dataclasses import dataclass

from claudex.actors.chats import Chats
from claudex.actors.services import Services
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.prompts.settings import PromptSettings
from claudex.sandbox.surroundings import Surroundings


@dataclass(frozen=True)
class BuildServices(Services):
    chats: Chats
    surroundings: Surroundings
    images: ImageSettings
    prompts: PromptSettings
