"""A file that an engine is given may be open in another of its processes."""

from claudex.actors.engine import _save


def test_a_reader_of_the_old_file_still_gets_all_of_it(tmp_path):
    (path := tmp_path / "models.json").write_bytes(b"the old list")
    with path.open("rb") as reader:
        assert _save(path, b"new") is None
        assert reader.read() == b"the old list"
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"]
