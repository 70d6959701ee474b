import pandas as pd

import omistat as om
from omistat import cli

METHODS = ("caft", "mirkat", "survbal", "famt", "associate", "ascend", "topics")


def test_the_demo_reports_every_method(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["demo"]) == 0
    assert capsys.readouterr().err == ""
    folder = tmp_path / "omistat-demo"
    report = (folder / "report.html").read_text("utf-8")
    assert report.count("<section") == len(METHODS)
    assert report.count("<img") == 22
    for method in METHODS:
        data = om.io.read(next(folder.glob(f"{method}.h5*")))
        table = pd.read_csv(folder / f"{method}.tsv", sep="\t")
        assert len(table) == len(getattr(om.get, f"{method}_df")(data))
        assert (folder / f"{method}.png").read_bytes().startswith(b"\x89PNG")
    assert cli.main(["demo"]) == 1
    assert "--overwrite" in capsys.readouterr().err
