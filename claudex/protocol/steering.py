"""Which queued messages can go into a running turn. Any other becomes the next turn."""

from msgspec import UNSET

from claudex.protocol import leave
from claudex.protocol.commands import Enqueue
from claudex.protocol.engine_info import Abilities
from claudex.protocol.turns import Turn


def fits(prompt: Enqueue, turn: Turn, abilities: Abilities) -> bool:
    """Only words can: a turn has one engine, one folder and one mode, and takes no more files."""
    folders = (UNSET, turn.project, leave.project_of(turn))
    same_place = prompt.project in folders and prompt.parent_id is UNSET
    may = not (prompt.access and turn.access) or leave.can_hold(prompt.access, turn)
    same_way = prompt.provider == turn.provider and (turn.plan or not prompt.plan)
    only_words = not (prompt.attachments or prompt.files or prompt.command or prompt.compare)
    answering = turn.in_dialogue and not turn.rival_id
    return abilities.steer and same_place and may and same_way and only_words and answering
