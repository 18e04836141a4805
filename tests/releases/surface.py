"""What a program may rely on, one line a fact.

python -m tests.releases.surface     # adds what is new to surface.txt, and never removes a line
"""

import dataclasses
import inspect
from pathlib import Path
from typing import get_args

import click
import msgspec.inspect as types

import claudex
from claudex import app, settings
from claudex.actors.devices import Device
from claudex.builds import commands as build_commands
from claudex.builds.publish.records import Publication
from claudex.builds.records import Build
from claudex.cli import main
from claudex.data.space import Share
from claudex.engine_setup.routes import AddEngine, SetFailover
from claudex.notifications.commands import Subscribe, Unsubscribe
from claudex.notifications.outbox import Trial
from claudex.protocol import commands, events
from claudex.protocol.budget import Summary
from claudex.protocol.context import Exchange
from claudex.protocol.engine_info import EngineInfo
from claudex.protocol.inbox import InboxItem
from claudex.protocol.turns import Allowance, Chat
from claudex.remote import commands as remote_commands
from claudex.review import commands as review_commands
from claudex.speech import actor
from claudex.transfer import progress
from claudex.usage import routes as usage
from claudex.usage.allowances import Standing
from tests.support.engines import ENGINES
from tests.support.routes import ROUTES

PINNED = Path(__file__).with_name("surface.txt")
RECORDS = (Chat, Device, EngineInfo, Allowance, Exchange, Summary, Build, actor.Status, Standing)
RECORDS += (InboxItem, Publication, Share, Trial)
NEWS = (
    events.QueueUpdated,
    events.BackgroundUpdated,
    events.WaitUpdated,
    progress.Progress,
    progress.Ended,
)
# Stored, but either not shown or not promised.
OURS = {
    "Turn": ("anchor",),
    "Chat": ("allowed",),
    "EngineInfo": ("allowances",),
    "Wait": ("fallback",),
    "Build": ("port", "batch", "base", "seen"),
}


def current():
    yield from (f"route {route.method} {route.path}" for route in ROUTES)
    yield from (f"setting {name}" for name in settings.NAMES_OF_SETTINGS)
    yield from flags("claudex", main)
    yield from python_names()
    for kind in (*inputs(), usage.GetUsage, usage.RefreshAllowances):
        name = kind.__struct_config__.tag if kind.__module__ == commands.__name__ else kind.__name__
        yield from fields(f"input {name}", types.type_info(kind))
    for kind in (*get_args(events.Event), *NEWS):
        yield from fields(f"event {kind.__struct_config__.tag}", types.type_info(kind))
    for kind in RECORDS:
        yield from fields(f"record {kind.__name__}", types.type_info(kind))


def inputs():
    defined = [*vars(build_commands).values(), *vars(review_commands).values()]
    found = (kind for kind in defined if inspect.isclass(kind))
    leaves = {k for k in found if issubclass(k, commands.Command) and not k.__subclasses__()}
    leaves |= {remote_commands.AddDevice, remote_commands.RevokeDevice}
    leaves |= {review_commands.DraftMessage}
    leaves |= {Subscribe, Unsubscribe}
    leaves |= {AddEngine, SetFailover}
    return [*get_args(commands.AnyCommand), *leaves - {build_commands.AddPicture}]  # Ours alone.


def flags(path, command):
    yield f"command {path}"
    for parameter in command.params:
        for spelling in (*parameter.opts, *parameter.secondary_opts):
            yield f"command {path} {spelling if spelling.startswith('-') else spelling.upper()}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags(f"{path} {name}", command.get_command(context, name))


def python_names():
    yield f"python claudex.__version__: {type(claudex.__version__).__name__}"
    for function in (app.open_server, settings.load):
        for parameter in inspect.signature(function).parameters.values():
            form = "" if parameter.default is parameter.empty else "="
            yield f"python {function.__module__}.{function.__name__}({parameter.name}{form})"
    yield from (f"python claudex.app.Address.{f.name}" for f in dataclasses.fields(app.Address))


def fields(path, struct):
    yield path
    for field in struct.fields:
        if field.name not in OURS.get(struct.cls.__name__, ()):
            place = f"{path}.{field.encode_name}"
            yield from (f"{place}: {shape}" for shape in shapes(field.type))
            if path.startswith("input") and not field.required:
                yield f"{place} is optional"
            for inner in structs(field.type):
                yield from fields(f"record {inner.cls.__name__}", inner)


def shapes(kind):
    match kind:
        case types.UnionType():
            yield from (shape for member in kind.types for shape in shapes(member))
        case types.Metadata(extra_json_schema={"title": "provider"}):
            yield from map(repr, ENGINES)
        case types.LiteralType():
            yield from map(repr, kind.values)
        case types.CollectionType():
            yield from (f"[{shape}]" for shape in shapes(kind.item_type))
        case types.StructType():
            yield kind.cls.__name__
        case _:
            yield type(kind).__name__.removesuffix("Type").lower()


def structs(kind):
    match kind:
        case types.UnionType():
            yield from (found for member in kind.types for found in structs(member))
        case types.CollectionType():
            yield from structs(kind.item_type)
        case types.StructType():
            yield kind


def pinned():
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | set(current()))))
