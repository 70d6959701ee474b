import io
import warnings

import pytest

import omistat as om
from omistat_methods.common import fonts


def test_names_in_other_scripts_get_an_installed_font():
    if fonts._family_with("菌") is None:
        pytest.skip("needs a font with Chinese letters")
    adata = om.sim.factor_expression(12, 40)
    adata.var_names = [f"乳酸菌{i}" for i in range(40)]
    adata.obs["group"] = adata.obs["group"].cat.rename_categories(["対照", "治療"])
    om.tl.famt(adata, "group")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        for suffix in ("png", "svg", "pdf"):
            om.pl.effects(adata).figure.savefig(picture := io.BytesIO(), format=suffix)
            assert picture.tell()
