from cloison.storage import disk


def test_a_file_larger_than_any_note_may_be_is_replaced(tmp_path):
    """The copy of a fetched page may be."""
    (path := tmp_path / "copy.pdf").write_bytes(old := bytes(disk.MAX_TEXT_BYTES + 1))
    disk.replace(path, old, b"new")
    assert path.read_bytes() == b"new"
