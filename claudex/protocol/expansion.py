"""What an engine added to a prompt by itself: the body of a command, and the files that it names.

It is stored with the turn, so that any other engine is given what the first one was.
"""

import json

from claudex.protocol.text import head

MAX_EXPANSION = 400_000  # Characters. A turn is held, stored and shown whole.


def of_command(body: str) -> str:
    return _labelled("The command or skill that this prompt runs", body)


def of_file(path: str, content: str) -> str:
    return _labelled(f"The content of {json.dumps(path, ensure_ascii=False)}", content)


def of_binary_file(path: str) -> str:
    name = json.dumps(path, ensure_ascii=False)
    return f"[This prompt names {name}, which is not text. Read it if it is not attached.]"


def joined(*sections: str) -> str:
    return head("\n\n".join(filter(None, sections)), MAX_EXPANSION)


def _labelled(label: str, text: str) -> str:
    return f"[{label}:]\n{text.rstrip()}\n[End of it.]"
