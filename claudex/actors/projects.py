"""What a chat's project means for a turn: where it is, whether it is trusted, what is attached."""

from collections.abc import Iterable

import msgspec
import trio
from msgspec.structs import replace

from claudex.actors.services import Services
from claudex.attachments.intake import examine, examine_picked
from claudex.projects import project
from claudex.protocol import commands as c
from claudex.protocol.content import MAX_ATTACHMENT_BYTES
from claudex.protocol.failures import Refusal
from claudex.protocol.records import Provider
from claudex.protocol.turns import Attachment, Chat
from claudex.protocol.workspace import Place, Workspace
from claudex.store import attachments as stored
from claudex.store import facts

_WITHDRAWN = ""  # Unlike no answer at all, it keeps a worktree from inheriting trust.


async def with_choice(chat: Chat, choice: c.Prompt | c.Prepare | c.ChangeChat) -> Chat:
    """The chat in the chosen project, at the chosen access. What is not chosen is kept."""
    chat = with_share(chat, choice.share)
    folder = chat.project if choice.project is msgspec.UNSET else choice.project
    # A worktree's folder may not be there yet, and has its own words for having gone.
    if folder and (folder != chat.project or (isinstance(choice, c.Prompt) and not chat.worktree)):
        folder = await trio.to_thread.run_sync(project.locate, folder)
    if chat.worktree and folder == chat.worktree.origin_project:
        # A client that names its project with each send must not land in the user's checkout.
        folder = folder if isinstance(choice, c.ChangeChat) else chat.project
    kept = chat.access if folder == chat.project else None
    access = (choice.access or kept or "ask") if folder else None
    if (folder, access) == (chat.project, chat.access):
        return chat
    worktree = chat.worktree if folder == chat.project else None
    return replace(chat, project=folder, access=access, allowed=(), worktree=worktree)


def with_share(chat: Chat, share: bool | None) -> Chat:
    return chat if share is None else replace(chat, share=share)


async def describe(services: Services, path: str) -> dict[str, object]:
    found, trusted = await _with_trust(services, path)
    return found.public(trusted)


async def trust(services: Services, command: c.Trust) -> dict[str, object]:
    found, _ = await _with_trust(services, command.path)
    if command.trusted and not found.checkable:
        raise Refusal(
            "conflict",
            "This folder has more configuration than can be checked for changes, "
            "so it cannot be trusted.",
        )
    if command.trusted and command.fingerprint != found.fingerprint:
        raise Refusal("conflict", "The folder's configuration has just changed. Look at it again.")
    fingerprint = found.fingerprint if command.trusted else _WITHDRAWN
    await services.history.ask(facts.put_fact, facts.trust(found.path), fingerprint)
    return await describe(services, found.path)


async def workspace(services: Services, place: Place, provider: Provider) -> Workspace:
    path, access = place.path, place.access
    if unattended := place.unattended:  # The folder is in a sandbox, where nothing reads it.
        return Workspace(path, path, access, False, unattended.instructions, unattended=unattended)
    found, fingerprint = await _with_trust(services, path)
    found.admit(services.engines[provider], fingerprint)
    asked = (found, place, services.engines[provider], found.is_trusted(fingerprint))
    return await trio.to_thread.run_sync(project.workspace, *asked, services.environment)


async def upload(services: Services, name: str, data: bytes) -> Attachment:
    examined = await examine(name, data, services.engines.without_pdf())
    await services.history.ask(stored.put_upload, examined)
    return examined.attachment


async def uploaded(
    services: Services, attachment_ids: tuple[str, ...], providers: Iterable[Provider]
) -> list[Attachment]:
    """Raises if one of the engines cannot take one of them."""
    records = (
        await services.history.ask(stored.read_records, attachment_ids) if attachment_ids else []
    )
    records = list(map(services.engines.with_limits, records))
    for provider in providers:
        for record in records:
            if record.limits.get(provider) == "refused":
                raise Refusal(
                    "bad_request",
                    "{engine} reads only the text of a PDF, and {name} has none. "
                    "Attach its pages as images, or switch engine.",
                    engine=services.engines[provider].name,
                    name=record.name,
                )
    return records


async def attachments(
    services: Services, chat: Chat, prompt: c.Prompt, providers: Iterable[Provider]
) -> tuple[Attachment, ...]:
    """A picked file is attached as it is now, so that it crosses a switch with its prompt."""
    picked = []
    found = await inspect(services, chat.project) if chat.project and prompt.files else None
    for name in dict.fromkeys(prompt.files):
        assert found  # A prompt with files and no project has been refused.
        data = await trio.to_thread.run_sync(project.read_file, found, name, MAX_ATTACHMENT_BYTES)
        examined = await examine_picked(name, data, services.engines.without_pdf())
        await services.history.ask(stored.put_upload, examined)
        picked.append(examined.attachment.attachment_id)
    return tuple(await uploaded(services, (*prompt.attachments, *picked), providers))


async def inspect(services: Services, path: str) -> project.Project:
    engines = list(services.engines.values())
    return await trio.to_thread.run_sync(project.inspect, path, engines, services.environment)


async def _with_trust(services: Services, path: str) -> tuple[project.Project, str | None]:
    """The project, and its fingerprint when it was trusted."""
    worktree, ask = await services.worktrees.around(path), services.history.ask
    asked = (path, services.engines.values(), services.environment, worktree)
    found = await trio.to_thread.run_sync(project.inspect, *asked)
    trusted = await ask(facts.read_fact, facts.trust(found.path))
    if worktree and trusted not in (_WITHDRAWN, found.fingerprint):
        trusted = await ask(facts.read_fact, facts.trust(worktree.in_origin(found.path))) or trusted
    return found, trusted or None
