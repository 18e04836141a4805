"""The routes of worktrees, and of a project's recipe for them."""

from collections.abc import Awaitable, Callable
from typing import Any

import trio

from claudex.projects.project import locate
from claudex.protocol.commands import Command
from claudex.protocol.failures import Refusal
from claudex.web.handlers import Call, Route
from claudex.web.http import Response, json_response
from claudex.worktrees import plan, store, upkeep
from claudex.worktrees import records as r
from claudex.worktrees.service import WorktreeService

_ONE = "/api/worktrees/{worktreeId}"

Answer = Callable[[WorktreeService, Call, Any], Awaitable[object]]


async def _list(service: WorktreeService, _: Call, asked: r.ListWorktrees) -> object:
    entries = await service.history.ask(store.read_all, asked.chat_id)
    return {"worktrees": [await upkeep.shown(service, each, with_work=False) for each in entries]}


async def _get(service: WorktreeService, _: Call, asked: r.GetWorktree) -> object:
    entry = await service.history.ask(store.get, asked.worktree_id)
    return await upkeep.shown(service, entry, with_work=True)


async def _remove(service: WorktreeService, call: Call, asked: r.RemoveWorktree) -> object:
    entry = await upkeep.remove(service, call.gateway.chats, asked)
    return await upkeep.shown(service, entry, with_work=True)


async def _restore(service: WorktreeService, call: Call, asked: r.RestoreWorktree) -> object:
    entry = await upkeep.restore(service, call.gateway.chats, asked.worktree_id)
    return await upkeep.shown(service, entry, with_work=True)


async def _start_check(service: WorktreeService, call: Call, asked: r.StartCheck) -> object:
    worktree = (await service.history.ask(store.get, asked.worktree_id)).worktree
    if not await service.is_ready(worktree):
        raise Refusal("conflict", "This worktree has not been set up yet. Send a message first.")
    command = asked.command.strip()
    if not (
        command := command or (await service.recipes(worktree.origin_project))[1].in_force.check
    ):
        raise Refusal("bad_request", "This project has no check command. Give one.")
    await service.checks.start(worktree, command)
    return {}


async def _stop_check(service: WorktreeService, _: Call, asked: r.StopCheck) -> object:
    await service.history.ask(store.get, asked.worktree_id)
    await service.checks.stop(asked.worktree_id)
    return {}


async def _get_recipe(
    service: WorktreeService, _: Call, asked: r.GetRecipe | r.PutRecipe
) -> object:
    project, recipes = await service.recipes(await _origin_project(service, asked.path))
    source = await trio.to_thread.run_sync(plan.source_of, project.path, service.environment)
    start = {"base": source.branch, "baseCommit": source.commit}
    theirs = {"repository": recipes.repository, "trusted": recipes.trusted}
    return {"path": project.path, "recipe": recipes.own, **theirs, **start}


async def _put_recipe(service: WorktreeService, call: Call, asked: r.PutRecipe) -> object:
    project = await _origin_project(service, asked.path)
    await trio.to_thread.run_sync(plan.source_of, project, service.environment)
    await service.history.ask(store.put_recipe, project, asked.recipe)
    return {"path": project, "recipe": asked.recipe}


async def _origin_project(service: WorktreeService, path: str) -> str:
    """A worktree has the recipe of the project that it was made from."""
    worktree = await service.around(path)
    return await trio.to_thread.run_sync(locate, worktree.origin_project if worktree else path)


def routes(service: WorktreeService) -> tuple[Route, ...]:
    def route(method: str, path: str, kind: type[Command], answer: Answer) -> Route:
        async def handler(call: Call) -> Response:
            return json_response(await answer(service, call, await call.command(kind)))

        return Route(method, path, handler)

    return (
        route("GET", "/api/worktrees", r.ListWorktrees, _list),
        route("GET", _ONE, r.GetWorktree, _get),
        route("DELETE", _ONE, r.RemoveWorktree, _remove),
        route("POST", _ONE + "/restore", r.RestoreWorktree, _restore),
        route("POST", _ONE + "/check", r.StartCheck, _start_check),
        route("DELETE", _ONE + "/check", r.StopCheck, _stop_check),
        route("GET", "/api/project/recipe", r.GetRecipe, _get_recipe),
        route("POST", "/api/project/recipe", r.PutRecipe, _put_recipe),
    )
