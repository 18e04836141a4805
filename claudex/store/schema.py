"""The store's format. `migrations/N.sql` turns format N - 1 into format N.

A released script is never edited: a change of format, in a table or in the JSON of a turn, is a
new script.
"""

from pathlib import Path

APPLICATION_ID = 0x434C4458  # "CLDX"

_SCRIPTS = sorted(Path(__file__).parent.glob("migrations/*.sql"), key=lambda path: int(path.stem))
MIGRATIONS = tuple(path.read_text("utf-8") for path in _SCRIPTS)
