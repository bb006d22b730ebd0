from hypothesis import given
from hypothesis import strategies as st

from cloison.errors import collected_warnings
from cloison.storage.env import _values, _with, read_env
from cloison.storage.paths import AllowedPaths, Folder

LINES = ["A=1", "export B='two words'", 'C="a\nK=b"', "# K=no", "", "K=old # why", "  K = 'x'", "D"]


@given(st.lists(st.sampled_from(LINES), max_size=6), st.none() | st.text("a'\"\\#$ é", min_size=1))
def test_setting_a_variable_leaves_every_other_line(lines, value):
    text = "".join(f"{line}\n" for line in lines)
    changed = _with(text, "K", value)
    others = "".join(f"{line}\n" for line in lines if not line.lstrip().startswith("K"))
    assert changed.startswith(others)
    assert _values(changed) == _values(others) | ({"K": value} if value else {})
    assert _with(changed, "K", value) == changed


def test_a_line_that_cannot_be_read_is_named_and_never_quoted(tmp_path):
    (tmp_path / ".env").write_text('A=1\n\nset B=faux-42\nC=3\nD="faux-42\n')
    with collected_warnings() as warned:
        assert read_env(Folder(tmp_path, AllowedPaths((tmp_path,)))) == {"A": "1", "C": "3"}
    assert [warning.partition(" of ")[0] for warning in warned] == ["Line 3", "Line 5"]
    assert "faux" not in "".join(warned)
