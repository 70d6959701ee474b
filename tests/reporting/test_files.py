import numpy as np
import pandas as pd
import pytest

from omistat.reporting.files import write_table
from omistat_containers.staging import staged


def test_text_that_a_spreadsheet_would_evaluate_is_marked(tmp_path):
    names = [
        "=1+1",
        "@SUM(A1)",
        "-2+3",
        "+a",
        " =1",
        "<script>",
        "$x^$",
        "a/b",
        "-",
        "-1.5",
        "a\rb",
        "a\tb",
    ]
    table = pd.DataFrame(
        {"=effect": -np.arange(12) / 3, "genus": pd.Categorical([*names[:-1], None])},
        index=pd.Index(names, name="feature"),
    )
    before = table.copy()
    write_table(table, tmp_path / "t.tsv")
    back = pd.read_csv(tmp_path / "t.tsv", sep="\t", index_col=0, dtype=str)
    expected = ["'" + name for name in names[:5]] + names[5:]
    assert list(back.index) == expected
    assert list(back["genus"][:-1]) == expected[:-1]
    assert list(map(float, back["'=effect"])) == list(table["=effect"])
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("folder", ["", "new/deep"])
def test_a_failure_leaves_the_folder_as_it_was(tmp_path, folder):
    (tmp_path / "old.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(tmp_path / folder) as stage:
        (stage / "old.txt").write_text("new")
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == ["old.txt"]
    assert (tmp_path / "old.txt").read_text() == "old"


def test_a_new_folder_has_the_usual_permissions(tmp_path):
    with staged(tmp_path / "a" / "b") as stage:
        (stage / "file").write_text("new")
    assert (tmp_path / "a" / "b" / "file").read_text() == "new"
    assert (tmp_path / "a" / "b").stat().st_mode == (tmp_path / "a").stat().st_mode
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
