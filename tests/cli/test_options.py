import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pytest

from omistat.cli.options import add_options, keywords, speller
from omistat_containers.design import Reference
from omistat_containers.hypothesis import Contrast
from omistat_containers.messages import Argument, Function, Message
from omistat_containers.selection import Columns, Mask
from omistat_methods.common.tasks import AnyExecutor, Rng


def method(
    data,
    time: str,
    test: Columns = None,
    *,
    contrast: Contrast = None,
    reference: Reference = None,
    mask_var: Mask = None,
    null: float | Sequence[float] | None = None,
    scaled: int | Literal["auto"] = "auto",
    limit: float | None = 0.5,
    score: Literal["rank", "cox"] = "rank",
    tree: str | Path | None = None,
    quick: bool = False,
    careful: bool = True,
    thin: bool | None = None,
    copy: bool = False,
    rng: Rng = 0,
    executor: AnyExecutor = None,
):
    """Stands in for a tool.

    Parameters
    ----------
    limit
        At most 100% of `X`.
    """


def parser():
    parser = argparse.ArgumentParser(exit_on_error=False)
    add_options(parser, method)
    return parser


def parse(*words):
    return keywords(method, vars(parser().parse_args(["--time", "007", *words])))


def test_options_left_out_keep_the_functions_defaults():
    assert parse() == {"time": "007"}


@pytest.mark.parametrize(
    ("words", "name", "value"),
    [
        (["--test", "a b"], "test", "a b"),
        (["--test", "a", "b,c", "--test", "1"], "test", ["a", "b,c", "1"]),
        (["--contrast", "g", "CD/UC", "0"], "contrast", ("g", "CD/UC", "0")),
        (["--contrast", "[[1, -1]]"], "contrast", [[1, -1]]),
        (["--reference", "g==1+1", "h=x"], "reference", {"g": "=1+1", "h": "x"}),
        (["--mask-var", "keep"], "mask_var", "keep"),
        (["--mask-var", "007", "b"], "mask_var", ["007", "b"]),
        (["--null", "-0.5"], "null", -0.5),
        (["--null", "0", "1"], "null", [0, 1]),
        (["--scaled", "auto"], "scaled", "auto"),
        (["--scaled", "10"], "scaled", 10),
        (["--limit", "none"], "limit", None),
        (["--tree", "t.nwk"], "tree", Path("t.nwk")),
        (["--quick"], "quick", True),
        (["--no-careful"], "careful", False),
        (["--no-thin"], "thin", False),
        (["--rng", "3"], "rng", 3),
    ],
)
def test_words_become_python_values(words, name, value):
    assert parse(*words)[name] == value


def test_ids_come_from_a_file(tmp_path):
    (tmp_path / "ids.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\n two \r\n")
    assert parse("--mask-var", f"@{tmp_path / 'ids.txt'}")["mask_var"] == ["one", "two"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--scaled", "1.5"], "a whole number or auto"),
        (["--score", "best"], "rank or cox"),
        (["--reference", "g"], "NAME=VALUE"),
        (["--contrast", "g", "a"], "COLUMN LEVEL BASELINE"),
        (["--mask-var", "@absent.txt"], "absent.txt"),
    ],
)
def test_bad_words_say_what_is_expected(words, message):
    with pytest.raises(argparse.ArgumentError, match=message):
        parse(*words)


def test_help_comes_from_the_docstring_and_the_signature():
    text = " ".join(parser().format_help().split())
    assert "At most 100% of X. (default: 0.5)" in text
    assert "The random seed. (default: 0)" in text
    assert "--copy" not in text
    assert "--executor" not in text


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        (Argument("missing", "drop"), "--missing drop"),
        (Argument("mod"), "--mod"),
        (Argument("mod", "my table", of="io.read"), "--mod 'my table'"),
        (Argument("n_boot", bare=True), "--n-boot"),
        (Argument("row_ids", False), "--no-row-ids"),
        (Argument("reference", {"g": 1}), "--reference g=1"),
        (Function("pp.impute_knn"), "--impute"),
        (Function("io.count_kmers"), "omistat kmers"),
        (Argument("other", 1), None),
        (Function("pp.clr"), None),
    ],
)
def test_mentions_become_the_options_that_a_command_has(mention, expected):
    flags = ["--missing", "--mod", "--n-boot", "--no-row-ids", "--reference", "--impute"]
    assert speller(flags)(mention) == expected


def test_remedies_that_a_command_lacks_go_unless_they_are_the_only_ones():
    python_only = ("Use ", Function("pp.clr"), ".")
    spell = speller(["--mod"])
    assert Message("No 'mod='.", (python_only, "Fix it.")).worded(spell) == "No 'mod='. Fix it."
    assert Message("No.", (python_only,)).worded(spell) == "No. In Python: Use om.pp.clr."
