"""The one request that suits both ntfy and any webhook: JSON, with headers that only ntfy reads."""

import msgspec

from claudex.notifications.delivery import Post
from claudex.notifications.note import Note
from claudex.notifications.settings import NotifySettings

# ntfy fills these in from the body, so no words of the conversation travel in a header.
_FOR_NTFY = {"x-template": "yes", "x-title": "{{.title}}", "x-message": "{{.message}}"}
_WORDLESS = ("provider", "chatId", "buildId", "turnId", "approvalId", "until")


def post_for(note: Note, settings: NotifySettings, origin: str | None) -> Post:
    """`origin` is the public address of the page, if it has one."""
    assert settings.url
    item, title, message = note.item, "Claudex", note.heading()
    if settings.words:
        title, message = note.title or title, "\n".join(filter(None, (message, note.text)))
    from html import escape  # Late, for its half a megabyte of entities.

    link = origin and origin + note.path
    body = {
        "kind": item.kind if item else "test",
        "title": title,
        "message": message,
        # For Slack and its like, where an angle bracket would begin a link or a mention.
        "text": escape("\n".join(filter(None, (title, message, link))), quote=False),
        "url": link,
    }
    fields = msgspec.to_builtins(item) if item else {}
    body |= {name: fields.get(name) for name in _WORDLESS}
    headers = {"content-type": "application/json", **_FOR_NTFY}
    headers |= {"x-click": link} if link else {}
    headers |= {"x-priority": "high"} if item and item.needs_answer else {}
    return Post(settings.url, headers, msgspec.json.encode(body))
