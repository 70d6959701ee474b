import base64
import warnings
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from mudata import MuData

import omistat as om
from omistat.reporting import document, sections
from support import reloaded

ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "a/b", "{{ 7 * 7 }}"]


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())

    def all(self, wanted):
        return [attributes for tag, attributes in self.elements if tag == wanted]


@pytest.fixture(scope="module")
def analysed():
    adata = om.sim.microbiome(40, 30)
    changed = np.flatnonzero(adata.var["changed"])
    names = adata.var_names.to_numpy(object, copy=True)
    names[[*changed, *np.flatnonzero(~adata.var["changed"])[:2]]] = ODD_NAMES
    adata.var_names = names
    adata.obs["<b>$g^$"] = adata.obs["group"].cat.rename_categories(["<img src=x>", "$y^$/z"])
    adata.obs.loc[adata.obs_names[0], "age"] = np.nan
    with pytest.warns(om.AnalysisWarning):
        om.tl.caft(adata, "<b>$g^$", adjust="age", missing="drop")
    return adata


@pytest.fixture(scope="module")
def report(analysed, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "new" / "report.html"
    return Report(om.report(analysed, path, title="<i>study"))


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(sections, "draw", lambda *_, **__: [])


def test_the_parts_come_in_reading_order(analysed, report):
    procedure, citation = om.get.methods_text(analysed).split("\n\n")
    (warning,) = analysed.uns["caft"]["warnings"]
    parts = [om.get.findings(analysed)[0], "Table", warning, "min_prevalence", procedure, citation]
    places = [report.texts.index(text) for text in [*parts, om.__version__]]
    assert places == sorted(places)


def test_the_table_has_the_getters_numbers_strongest_first(analysed, report):
    table = om.get.caft_df(analysed).sort_values("pvalue", kind="stable")
    cells = [text for text in report.texts[report.texts.index("Table") :] if text]
    places = [cells.index(name) for name in table.index]
    assert places == sorted(places)
    assert float(cells[places[0] + 1]) == pytest.approx(table["log2fc"].iloc[0], rel=5e-3)


def test_the_file_stands_alone(report):
    images = [image["src"] for image in report.all("img")]
    assert len(images) == 3
    for image in images:
        assert base64.b64decode(image.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
    assert all(link["href"].startswith(("#", "data:image/svg")) for link in report.all("a"))
    assert report.all("link") == []


def test_names_stay_text(report):
    assert {*ODD_NAMES, "<i>study"} <= set(report.texts)
    assert report.all("script") == [{}]
    assert report.all("b") == report.all("i") == []


@pytest.mark.usefixtures("no_plots")
def test_a_saved_object_gives_the_same_report(analysed, tmp_path):
    before = om.report(analysed, tmp_path / "a.html").read_text("utf-8")
    saved = reloaded(analysed.copy(), "h5mu", tmp_path)
    assert om.report(saved, tmp_path / "a.html").read_text("utf-8") == before


@pytest.mark.usefixtures("no_plots")
def test_several_runs_are_told_apart_and_can_be_chosen(tmp_path):
    mdata = MuData({"gut": om.sim.microbiome(30, 20)})
    om.tl.caft(mdata, "group")
    om.tl.caft(mdata, "age", key_added="by age")
    om.tl.caft_estimate(mdata, ["group", "sex"])
    report = Report(om.report(mdata, tmp_path / "r.html"))
    assert len(report.all("section")) == len(report.all("table")) == 3
    assert "CAFT: differential abundance (by age in gut)" in report.texts
    assert len(Report(om.report(mdata, tmp_path / "r.html", key="by age")).all("section")) == 1


@pytest.mark.usefixtures("no_plots")
def test_lost_samples_and_cut_tables_are_stated(analysed, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "MOST_ROWS", 7)
    with pytest.warns(om.AnalysisWarning, match="samples changed"):
        report = Report(om.report(analysed[:20], tmp_path / "r.html"))
    assert sum("samples changed" in text for text in report.texts) == 1
    assert any("first 7 of 30 rows" in text for text in report.texts)
    assert len(report.all("tr")) == 8


def test_a_run_without_factors_omits_their_plot_and_disturbs_nothing(tmp_path):
    adata = om.sim.factor_expression(12, 60, n_factors=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", om.AnalysisWarning)
        om.tl.famt(adata, "group", n_factors=0)
    own, settings = pyplot.figure(), dict(matplotlib.rcParams)
    report = Report(om.report(adata, tmp_path / "r.html"))
    assert not any("Clusters suggest" in image["alt"] for image in report.all("img"))
    assert pyplot.get_fignums() == [own.number]
    assert dict(matplotlib.rcParams) == settings


def test_bad_requests_leave_an_existing_file_alone(analysed, tmp_path):
    path = tmp_path / "r.html"
    path.write_text("old")
    with pytest.raises(om.InputError, match="no run to report"):
        om.report(om.sim.microbiome(10, 10), path)
    with pytest.raises(om.InputError, match=r"Unknown key 'cat'.*'caft'"):
        om.report(analysed, path, key="cat")
    with pytest.raises(om.InputError, match="is a folder"):
        om.report(analysed, tmp_path)
    assert path.read_text() == "old"


def oddly_named(adata):
    adata.var_names = [f"$x^$ <b>/{name}" for name in adata.var_names]
    adata.obs_names = [f"$s^$ <b>/{name}" for name in adata.obs_names]
    adata.obs.columns = [f"$c^$ <b>{name}" for name in adata.obs.columns]
    return adata


@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
def test_every_methods_plots_and_tables_keep_names_as_text(tmp_path):
    patients = oddly_named(om.sim.survival(40, 8, n_signal=2))
    outcome = "$c^$ <b>time", "$c^$ <b>event"
    om.tl.survbal(patients, *outcome, n_permutations=19)
    om.tl.mirkats(patients, *outcome, n_permutations=19)
    om.tl.topics(patients, 2, n_starts=1)
    genes = oddly_named(om.sim.factor_expression(40, 100))
    om.tl.famt(genes, "$c^$ <b>group", n_factors=2)
    tiers = om.sim.two_tier(500, 10, 4, sparsity=0.3, p_cross=0.2)
    mdata = MuData({f"$m^$ <b>{name}": oddly_named(tier) for name, tier in tiers.mod.items()})
    om.tl.ascend(mdata, *mdata.mod)
    for data, n_plots in ((patients, 8), (genes, 5), (mdata, 2)):
        report = Report(om.report(data, tmp_path / "r.html"))
        assert len(report.all("img")) >= n_plots
        assert report.all("b") == []
        assert any(text.startswith("$x^$ <b>/") for text in report.texts)


def test_columns_by_contrast_leave_room_for_the_pvalues(monkeypatch):
    monkeypatch.setattr(sections, "draw", lambda *_, **__: [])
    adata = om.sim.microbiome(45, 20)
    adata.obs["site"] = list("abc") * 15
    om.tl.caft(adata, "site")
    (section,) = sections.sections_of(adata)
    assert {"pvalue", "qvalue"} <= set(section.arranged(5, 3))
    assert set(section.arranged(5, 60)) == {"feature", *om.get.caft_df(adata)}
