"""A store whose Nth write fails. A write is a statement that changes rows, or their commit.

As a program it is `claudex` with such a store: failing.py N once|lasting MARK ARGUMENTS...
"""

import sqlite3
import sys
from functools import partial
from pathlib import Path


class Fault:
    """The file `mark` appears when it strikes. A `lasting` fault goes on until that is removed."""

    def __init__(self, number, lasting, mark):
        self._left, self._lasting, self.mark = number, lasting, Path(mark)

    @property
    def struck(self):
        return self._left <= 0

    def write(self):
        self._left -= 1
        if self._left == 0:
            self.mark.touch()
        if self._left == 0 or (self._lasting and self.mark.exists()):
            raise sqlite3.OperationalError("database or disk is full")

    def connector(self):
        """What to put in the place of `sqlite3.connect`."""
        fault = self

        class Connection(sqlite3.Connection):
            def execute(self, sql, *values):
                return self._counted(super().execute, sql, *values)

            def executemany(self, sql, *values):
                return self._counted(super().executemany, sql, *values)

            def executescript(self, script):
                """Only a start runs scripts, and test_full_disk.py makes those fail."""
                cursor = super().executescript(script)
                self._before = self.total_changes
                return cursor

            def _counted(self, run, *arguments):
                before = self.total_changes
                cursor = run(*arguments)
                if self.total_changes != before:
                    fault.write()
                return cursor

            def __enter__(self):
                self._before = self.total_changes
                return super().__enter__()

            def __exit__(self, kind, *rest):
                if not kind and self.total_changes != self._before:
                    try:
                        fault.write()
                    except sqlite3.Error:
                        self.rollback()
                        raise
                return super().__exit__(kind, *rest)

        return partial(sqlite3.dbapi2.connect, factory=Connection)


if __name__ == "__main__":
    from claudex.cli import main

    _, number, kind, mark, *arguments = sys.argv
    sqlite3.connect = Fault(int(number), kind == "lasting", mark).connector()
    main(arguments, prog_name="claudex")
