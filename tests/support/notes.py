"""Claudex's notes, told apart from the words around them."""

import re
from itertools import groupby

_NOTE = re.compile(r"\[Note from Claudex: (.*)\]\n?", re.DOTALL)
_INTRO = "The next reply is by "

CUT_SHORT = ("note", "This reply was cut short. Do not resume it unless the user asks.")


def spoken(role, texts):
    """One message's blocks as (role, text) pairs, in which a user's note has the role `note`.

    The note that begins every carried reply is dropped, so that a dialogue reads the same whether
    it was carried or not. tests/engines/test_carried.py holds that one.
    """
    found = []
    for is_note, run in groupby(texts, lambda text: role == "user" and bool(_NOTE.fullmatch(text))):
        if is_note:
            notes = (_NOTE.fullmatch(text)[1] for text in run)
            found += [("note", note) for note in notes if not note.startswith(_INTRO)]
        else:
            first, *rest = run
            undo = first.startswith("[From Claudex]")  # A prompt of its own, with no reply.
            found += [
                (role, text) for text in ([first, *rest] if undo else [first + "".join(rest)])
            ]
    return found
