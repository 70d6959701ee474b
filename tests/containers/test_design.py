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


def labels(values, **options):
    return build_design(pd.DataFrame({"g": values}), ["g"], **options).labels


@pytest.mark.parametrize(
    ("levels", "reference"),
    [
        (["CRC", "adenoma", "control"], "control"),
        (["Disease", "Healthy"], "Healthy"),
        (["drug", "placebo"], "placebo"),
        (["KO", "wild-type"], "wild-type"),
        (["treated", "untreated"], "untreated"),
        (["CD", "UC", "nonIBD"], "nonIBD"),
        (["Primary Tumor", "Solid Tissue Normal"], "Solid Tissue Normal"),
        (["abnormal", "borderline"], "abnormal"),
        (["case", "good control", "poor control"], "case"),
    ],
)
def test_a_control_is_the_reference_unless_the_user_gave_an_order(levels, reference):
    for values in (levels * 4, pd.Categorical(levels * 4)):
        assert labels(values)[0].endswith(f"vs {reference}")
    assert labels(pd.Categorical(levels * 4, ordered=True))[0].endswith(f"vs {levels[0]}")
    assert labels(levels * 4, reference={"g": levels[0]})[0].endswith(f"vs {levels[0]}")


def test_categories_in_an_order_of_the_users_keep_it():
    cased = pd.Categorical(["case", "Control"] * 3, ["case", "Control"])
    assert labels(cased) == ["g: Control vs case"]
    assert labels(pd.Categorical(["treated", "control"] * 3, ["treated", "control"])) == [
        "g: control vs treated"
    ]


def test_spellings_of_a_group_are_one_level_but_genotypes_are_not():
    with pytest.warns(UserWarning, match="'case' as 'Case', 'case ' as 'Case'"):
        assert labels(["Case", "Case", "case", "case ", "x", "x"]) == ["g: x vs Case"]
    assert labels(["AA", "Aa", "aa"] * 3) == ["g: Aa vs AA", "g: aa vs AA"]


def test_two_doses_are_two_groups():
    obs = pd.DataFrame({"dose": [0, 50] * 3})
    design = build_design(obs, ["dose"])
    assert design.labels == ["dose: 50 vs 0"] and design.matrix.ravel().tolist() == [0, 1] * 3
    assert build_design(obs, [], formula="dose").labels == ["dose, per unit"]


def test_small_codes_are_a_trend_with_a_warning():
    with pytest.warns(UserWarning, match=r"1, 2, 3.*trend.*reference=\{'g': 1\}"):
        assert labels([1, 2, 3] * 3) == ["g"]
    assert labels([1, 2, 3] * 3, reference={"g": 1}) == ["g: 2 vs 1", "g: 3 vs 1"]


@pytest.mark.parametrize(
    ("formula", "column", "width"),
    [
        ("C(type)", "type", 5),
        ("C(class)", "class", 5),
        ("C(`class`)", "class", 5),
        ("C(type, Sum)", "type", 5),
        ("C(type, contr.treatment(base=2))", "type", 5),
        ("bs(range, df=3)", "range", 3),
        ("center(scale)", "scale", 1),
        ("Q('body mass')", "body mass", 1),
        ("I(max ** 2)", "max", 1),
        ("np.log(id.astype(float))", "id", 1),
        ("`Smoker (yes|no)`", "Smoker (yes|no)", 1),
        ("`acids:butyrate`", "acids:butyrate", 1),
    ],
)
def test_a_column_may_have_any_name(formula, column, width):
    obs = pd.DataFrame({column: np.arange(12.0) % 6 + 1})
    assert design_columns([], formula) == design_columns([column]) == [column]
    assert build_design(obs, [], formula=formula).matrix.shape == (12, width)


@pytest.mark.parametrize("text", ["(1|subject)", "group + (1 + day | subject)"])
def test_random_effects_point_to_subjects(text):
    for arguments in ([[text]], [[], text]):
        with pytest.raises(om.InputError, match="subject="):
            design_columns(*arguments)
