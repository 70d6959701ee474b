from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.arguments import checked
from omistat_containers.selection import Columns


@checked
def echo(
    columns: Columns = None,
    *,
    flag: bool = False,
    count: int | Literal["auto"] = 1,
    share: float = 0.5,
    kind: Literal["bh", "by"] = "bh",
    levels: Mapping[str, object] | None = None,
    times: Sequence[float] = (),
    file: str | Path | None = None,
):
    return locals()


@pytest.mark.parametrize(
    ("name", "given", "plain"),
    [
        ("columns", pd.Index(["a", "b"]), ["a", "b"]),
        ("columns", np.array(["a"]), ["a"]),
        ("columns", {"a": 1}.keys(), ["a"]),
        ("columns", np.str_("a"), "a"),
        ("flag", np.True_, True),
        ("count", np.int32(3), 3),
        ("share", 1, 1),
        ("kind", "BY", "by"),
        ("times", range(2), [0, 1]),
    ],
)
def test_values_arrive_in_their_plain_form(name, given, plain):
    arrived = echo(**{name: given})[name]
    assert (arrived, type(arrived)) == (plain, type(plain))


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("columns", [["a"]], "text or a list of texts"),
        ("columns", {"a", "b"}, "no order"),
        ("columns", 3, "Names are text"),
        ("flag", "no", "True or False"),
        ("count", True, "a whole number or 'auto'"),
        ("count", 2.5, "a whole number"),
        ("share", "0.1", "a number"),
        ("kind", "holm", "Choose from"),
        ("levels", "control", "a dict"),
        ("file", b"x", "text or a path"),
    ],
)
def test_other_types_are_refused_by_name(name, given, words):
    with pytest.raises(om.InputError, match=words) as caught:
        echo(**{name: given})
    assert caught.value.message.argument == name


def test_a_call_that_does_not_fit_is_also_a_type_error():
    with pytest.raises(TypeError, match=r"Unknown argument 'colums'. Choose from: 'columns'"):
        echo(colums="a")
    with pytest.raises(om.InputError, match="too many positional"):
        echo("a", True)
