"""`claudex backup`, `restore` and `gc`."""

from pathlib import Path

import click
import trio

from claudex import folder
from claudex.cli.client import connect
from claudex.cli.common import command, say
from claudex.cli.listing import local_time, table
from claudex.data import contents
from claudex.data.manifest import Manifest
from claudex.protocol.failures import Refusal
from claudex.protocol.text import count
from claudex.settings import Settings

_KINDS = {
    "history": "Chats and attachments",
    "copies": "Copies from before an upgrade",
    "snapshots": "Snapshots for diffs and Undo",
    "builds": "Builds",
    "packages": "Packages for builds",
    "worktrees": "Worktrees",
    "other_mode": "The other mode's data",
    "rest": "Everything else",
}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@command
async def backup(settings: Settings, file: Path, force: bool) -> None:
    """Write the chats, attachments and builds to FILE. The server may be running."""
    from claudex.data.backup import save  # Late, because `serve` has no use for it.

    if not force and await trio.Path(file).exists():
        raise Refusal("conflict", "{file} exists. Choose another name, or add --force.", file=file)
    made = await trio.to_thread.run_sync(save, settings.data_dir, _modes(), file)
    _list(made)
    say(f"Saved in {file}. It holds your conversations, but no token or login.")


@click.command()
@click.argument("file", type=Path)
@click.option("--check", is_flag=True, help="Only check that FILE is whole.")
@command
async def restore(settings: Settings, file: Path, check: bool) -> None:
    """Check a backup, and put it into a data folder that has no history."""
    from claudex.data import restore as restoring

    modes, data_dir = _modes(), settings.data_dir
    if check:
        found = await trio.to_thread.run_sync(restoring.check, file, modes)
    else:
        try:
            with folder.lock(data_dir):
                found = await trio.to_thread.run_sync(restoring.restore, file, modes, data_dir)
        except folder.Locked:
            advice = "Claudex is using {path}. Stop it first, or name another --data-dir."
            raise Refusal("busy", advice, path=data_dir) from None
    _list(found)
    outcome = "is whole" if check else f"was restored into {data_dir}"
    say(f"The backup of {local_time(found.created_at)} {outcome}.")


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what could be freed, and remove nothing.")
@command
async def gc(settings: Settings, dry_run: bool) -> None:
    """Show what takes space, and free what is safe to."""
    async with connect(settings) as client:
        asked = ("GET", "/api/storage") if dry_run else ("POST", "/api/storage/gc")
        answer = await client.call(*asked)
    key, heading = ("freeable", "Can be freed") if dry_run else ("freed", "Freed")
    shares = [(_KINDS[s["kind"]], s["bytes"], s[key]) for s in answer["kinds"]]
    shares.append(("Total", sum(s[1] for s in shares), sum(s[2] for s in shares)))
    say(f"{answer['folder']}, in {client.mode} mode:")
    rows = [(name, _size(size), _size(freed)) for name, size, freed in shares if size or freed]
    table([("", "Size", heading), *rows])


def _modes() -> tuple[str, ...]:
    """Both, unless a flag names one. A setting does not, or a backup could miss the other."""
    flag = click.get_current_context().params["mode"]
    return (flag,) if flag else contents.MODES


def _list(manifest: Manifest) -> None:
    for mode, held in manifest.modes.items():
        amounts = (held.chats, held.turns, held.attachments, held.builds)
        words = map(count, amounts, ("chat", "turn", "attachment", "build"))
        click.echo(f"{mode}: {', '.join(words)}")


def _size(size: int) -> str:
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / unit:.1f} {name}" if size else "-"
