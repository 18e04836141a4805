"""Whoever adds a table says whether it belongs in a backup."""

from contextlib import closing

from claudex.data import contents
from claudex.store import database, search_index


def test_every_table_is_either_backed_up_or_left_out_for_a_reason(tmp_path):
    with closing(database.open_store(tmp_path / "history")) as db:
        search_index.drop(db)
        tables = {
            name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        }
    assert tables - {*contents.TABLES, *contents.LEFT_OUT} == set(), "see claudex/data/contents.py"
