"""One build's publishing: choose the version, build it, look for keys, send it, and remember it."""

import time

import trio
from msgspec.structs import asdict, replace

from claudex.builds.checks.leaks import Scanner
from claudex.builds.commands import PublishBuild
from claudex.builds.decisions import plan
from claudex.builds.publish import branch, netlify, portable, token
from claudex.builds.publish.records import Publication, Published, Target
from claudex.builds.publish.store import put_published, read_published
from claudex.builds.records import Checkpoint, Template
from claudex.builds.resources import BuildResources
from claudex.builds.state import BuildState
from claudex.protocol.failures import Refusal

_DEFAULT_BRANCH = "gh-pages"


class Publisher:
    def __init__(self, state: BuildState, resources: BuildResources) -> None:
        self._state = state
        self._resources = resources
        self._services = resources.services
        self._build_id = state.build.build_id
        self._published = Published()
        self._busy = False

    async def load(self) -> None:
        self._published = await self._services.core.history.ask(read_published, self._build_id)
        self._show()

    async def publish(self, command: PublishBuild) -> Publication:
        """It runs beside the actor, so the build goes on meanwhile, and the client may leave."""
        if self._busy:
            raise Refusal("busy", "It is being published already.")
        target = self._target_of(command)
        key = command.token or await token.saved(self._services) or self._services.netlify.token
        if target.to == "netlify" and not key:
            raise Refusal("bad_request", "Netlify needs your token. Make one there, and give it.")
        self._busy = True
        self._show()
        try:
            return await self._publish(command, target, key or "")
        finally:
            self._busy = False
            self._show()

    async def _publish(self, command: PublishBuild, target: Target, key: str) -> Publication:
        template = plan.template_of(self._state.build)
        commit = await self._good_version(template, command.commit)
        files = await self._files_of(template, commit)
        await self._refuse_leaks(files, key)
        if target.remote and target.branch:
            domain = await branch.push(
                files,
                target.remote,
                target.branch,
                build_id=self._build_id,
                commit=commit,
                environment=self._services.core.environment,
            )
            before = self._published.latest_at(target)
            known = command.url or domain or (before.url if before else None)
            url = known or branch.pages_address(target.remote)
        else:
            files |= portable.mark(self._build_id, commit)
            if template == "react":  # So that an inner page has the status 200.
                rule = f"\n/* /{portable.FALLBACK} 200\n".encode()
                files["_redirects"] = files.get("_redirects", b"") + rule
            url = await self._deploy(files, key, command)
        made = Publication(**asdict(target), commit=commit, url=url, published_at=time.time())
        await self._store(self._published.after(made))
        return made

    def _target_of(self, command: PublishBuild) -> Target:
        """What is left out is as it was the last time."""
        history = self._published.history
        to = command.to or ("git" if command.remote else history[0].to if history else None)
        if to == "netlify":
            return Target(to)
        last = next((each for each in history if each.to == "git"), Target("git"))
        if not (to and (remote := (command.remote or last.remote or "").strip())):
            raise Refusal("bad_request", "Say where to publish: Netlify, or a git repository.")
        branch.require_remote(remote)
        usual = last.branch if remote == last.remote else _DEFAULT_BRANCH
        return Target(to, remote, command.branch or usual)

    async def _good_version(self, template: Template, named: str | None) -> str:
        build = self._state.build
        if named:
            if await self._is_good(template, plan.checkpoint_of(build, named)):
                return named
            raise Refusal("conflict", "That version has errors, so it cannot be published.")
        for checkpoint in build.lineage():
            if await self._is_good(template, checkpoint):
                return checkpoint.commit
        raise Refusal("conflict", "No version works yet, so there is nothing to publish.")

    async def _is_good(self, template: Template, checkpoint: Checkpoint) -> bool:
        errors = checkpoint.errors
        if not checkpoint.checked:
            errors = await self._resources.prepare_and_check(template, checkpoint.commit)
        return not (errors or checkpoint.reported)

    async def _files_of(self, template: Template, commit: str) -> portable.Files:
        source = await portable.source_of(self._resources.repository, template, commit)
        site = await self._resources.built(template, source)
        files = await trio.to_thread.run_sync(portable.read, site, template, self._build_id)
        if "index.html" not in files:
            raise Refusal("conflict", "That version has errors, so it cannot be published.")
        return files

    async def _refuse_leaks(self, files: portable.Files, key: str) -> None:
        services = self._services
        ours = (key, services.netlify.token, services.images.key, services.host_info.e2b.api_key)
        known = {*await self._resources.sandbox.credentials(), *(k.encode() for k in ours if k)}
        secrets = Scanner(known).secrets

        def leaking() -> list[str]:
            return sorted(n for n, data in files.items() if any(s in data for s in secrets))

        if names := await trio.to_thread.run_sync(leaking):
            raise Refusal(
                "conflict",
                "One of your keys is in {name}, so nothing was published. Replace that "
                "key, and have it taken out of the page.",
                name=next((name for name in names if name != portable.FALLBACK), names[0]),
            )

    async def _deploy(self, files: portable.Files, key: str, command: PublishBuild) -> str:
        services, site_id = self._services, self._published.netlify_site
        netlify.require_plain_names(files)
        api = netlify.Netlify(services.netlify.url, key, self._resources.route)
        site = await (
            api.find_site(site_id) if site_id and not command.new_site else api.create_site()
        )
        await self._store(replace(self._published, netlify_site=site.id))
        if command.token:
            await token.save(services, command.token)
        await api.deploy(site, files)
        return site.ssl_url or site.url

    async def _store(self, published: Published) -> None:
        """It has happened already, so it is kept in memory even if the disk refuses it."""
        self._published = published
        with trio.CancelScope(shield=True):
            await self._services.core.history.ask(put_published, self._build_id, published)

    def _show(self) -> None:
        self._state.mark_changed(publications=self._published.history, publishing=self._busy)
        self._resources.preview_changed()  # Wakes the actor, which tells its clients.
