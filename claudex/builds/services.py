"""What build mode is given: the services of every actor, and its own settings."""

from dataclasses import dataclass, field

from claudex.actors.chats import Chats
from claudex.actors.services import Services
from claudex.builds.pictures.pace import Paces
from claudex.builds.pictures.settings import ImageSettings
from claudex.builds.prompts.settings import PromptSettings
from claudex.builds.publish.settings import NetlifySettings
from claudex.builds.records import Build, SandboxKind, Template
from claudex.protocol.records import Words
from claudex.sandbox.host_info import HostInfo
from claudex.sandbox.kinds import lacks_key, node_problem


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

    async def template_problems(self, kind: SandboxKind | None) -> dict[Template, Words | None]:
        """For each template, best first, why it cannot be used. E2B has a Node of its own."""
        if self.core.simulated:
            return {"react": Words.of("demo", "The demo builds only static pages."), "static": None}
        problem = None if kind == "e2b" else await node_problem(self.host_info)
        return {"react": problem, "static": None}

    async def must_go_native(self, build: Build) -> bool:
        """Whether its engine has no key for bubblewrap's relay."""
        relayed = build.sandbox == "bubblewrap" and not build.simulated
        return relayed and await lacks_key(build.provider, self.host_info)

    async def usable_templates(self, kind: SandboxKind) -> list[Template]:
        return [name for name, why in (await self.template_problems(kind)).items() if not why]
