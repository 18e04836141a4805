"""Which changes of a build the user should hear of."""

from claudex.builds.decisions.reconciler import STOPPED
from claudex.builds.records import Build
from claudex.protocol.inbox import EXCERPT, InboxItem, Kind
from claudex.protocol.records import Failure
from claudex.protocol.text import headline


def news(before: Build, after: Build) -> InboxItem | None:
    """The inbox's item for one change, if it ended the work or left it waiting for the user."""

    def item(kind: Kind, text: str = "", error: Failure | None = None) -> InboxItem:
        return InboxItem(
            f"{after.build_id}:{after.revision}",
            kind,
            after.updated_at,
            after.provider,
            after.name,
            headline(text, EXCERPT),
            build_id=after.build_id,
            error=error,
        )

    if (why := after.pause) and why != before.pause:
        if why.kind == STOPPED.kind:  # The user did that.
            return None
        return item("interrupted" if why.kind == "restarted" else "failed", error=why)
    asked = {line.message_id for line in before.pending_requests}
    if refused := [line for line in after.messages if line.message_id in asked and line.error]:
        return item("failed", error=refused[-1].error)
    if after.batch or after.pending_items:
        return None
    added = after.messages[len(before.messages) :]
    replies = [line.text for line in added if line.role in ("builder", "coordinator") and line.text]
    if replies or (before.batch and not after.pause):
        return item("finished", "".join(replies[-1:]))
    return None
