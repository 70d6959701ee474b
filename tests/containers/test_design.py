import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat_containers.design import build_design, design_columns
from omistat_containers.hypothesis import build_hypothesis


@pytest.fixture
def obs():
    return pd.DataFrame(
        {
            "body-site": pd.Categorical(list("abc") * 4, categories=list("zcab")),
            "age": np.arange(12.0) ** 2,
            "smoker": [0, 1] * 6,
        }
    )


def test_the_reference_is_the_first_category_in_use(obs):
    design = build_design(obs, ["body-site", "smoker", "age"])
    assert design.labels == ["body-site: a vs c", "body-site: b vs c", "smoker: 1 vs 0", "age"]
    np.testing.assert_array_equal(design.matrix[:3], [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 4]])


def test_a_numeric_column_takes_a_reference(obs):
    assert build_design(obs, ["smoker"], reference={"smoker": 1}).labels == ["smoker: 0 vs 1"]


def test_contrasts_between_levels(obs):
    design = build_design(obs, ["age", "body-site"])
    hypothesis = build_hypothesis(design, [], ("body-site", "c", "b"))
    np.testing.assert_array_equal(hypothesis.gamma, [[0, 0, -1]])
    assert hypothesis.question == "body-site: c vs b, adjusted for age"


def test_formulas_name_their_columns(obs):
    formula = "C(`body-site`) + bs(age, df=3) + np.exp(smoker)"
    assert design_columns([], formula) == ["body-site", "age", "smoker"]
    assert build_design(obs, [], formula=formula).matrix.shape == (12, 6)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1] * 12, "constant"),
        ([5, 3] * 6, "confounded with 'smoker'"),
        (["<5", "7", "9"] * 4, "'<5'"),
        (list("abcdefghijkl"), "level per sample"),
        ([np.inf, 1, 2] * 4, "infinite"),
        (list("abcdefghijkk"), "Too few samples"),
    ],
)
def test_unusable_columns_are_named(obs, values, message):
    with pytest.raises(om.InputError, match=message) as error:
        build_design(obs.assign(bad=values), ["smoker", "bad"])
    assert "'bad'" in str(error.value)
