"""What a CLI's tool can do beyond the turn that calls it, which decides whether it is offered."""

from collections.abc import Mapping
from enum import Enum, auto


class ToolClass(Enum):
    IN_TURN = auto()  # It is over when the turn ends, or the turn stays open for it.
    BACKGROUND = auto()  # It can leave a command running, which is listed and wakes no model.
    WAKES = auto()  # It has the model called again later.
    ELSEWHERE = auto()  # It moves work to another folder, session or machine.
    UNSEEN = auto()  # Its work reaches us as no action, so the chat could not show it.

    @property
    def withheld(self) -> bool:
        return self not in (ToolClass.IN_TURN, ToolClass.BACKGROUND)


def by_name(groups: Mapping[ToolClass, str]) -> dict[str, ToolClass]:
    """From the names of each class, separated by white space."""
    return {name: kind for kind, names in groups.items() for name in names.split()}
