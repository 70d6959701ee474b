"""Results saved with schema 1 must open, whole, in every release. Never regenerate these files.

`contents.json` has each variable's sum of finite magnitudes, or for text its number of values.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import omistat as om

FOLDER = Path(__file__).with_name("schema_1")
CONTENTS = json.loads((FOLDER / "contents.json").read_text())


def checksum(values):
    if values.dtype.kind not in "biuf":
        return values.size
    return np.abs(values[np.isfinite(values)].astype(float)).sum()


@pytest.mark.parametrize("name", CONTENTS)
def test_saved_runs_open_whole(name, tmp_path):
    data = om.io.read(FOLDER / name)
    assert set(om.get.runs(data)["key"]) == CONTENTS[name].keys()
    for key, expected in CONTENTS[name].items():
        dataset = om.get.dataset(data, key)
        found = {variable: checksum(dataset[variable].values) for variable in expected}
        assert found == pytest.approx(expected)
        assert om.get.findings(data, key)
        if hasattr(om.get, f"{key}_df"):
            assert len(getattr(om.get, f"{key}_df")(data, key=key))
    om.report(data, tmp_path / "report.html")
    assert "data:image/png" in (tmp_path / "report.html").read_text(encoding="utf-8")
