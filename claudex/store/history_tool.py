"""The request behind the engines' history tool."""

from sqlite3 import Connection

from claudex.protocol import history_tool
from claudex.protocol.machine import HistoryCall, HistoryResult
from claudex.protocol.turns import Attachment, Turn
from claudex.store import rows
from claudex.store.attachments import read_upload


def answer_call(db: Connection, chat_id: str, turn: Turn, call: HistoryCall) -> HistoryResult:
    """Only the ancestors of `turn` are read, so no argument can name another chat or branch."""

    def attached(attachment: Attachment) -> str:
        if attachment.kind == "image":
            return ""
        upload = read_upload(db, attachment.attachment_id)
        return upload.data.decode() if attachment.kind == "text" else upload.text

    try:
        branch = rows.ancestry(db, chat_id, turn.parent_id)
        text = history_tool.answer(call.arguments, branch, attached)
    except ValueError as error:
        return HistoryResult(turn.turn_id, call.call_id, str(error), failed=True)
    return HistoryResult(turn.turn_id, call.call_id, text)
