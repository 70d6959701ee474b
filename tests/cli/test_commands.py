import inspect
import re
import shlex
import socket
import subprocess
import sys

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat import cli
from omistat.cli import running
from omistat.cli.commands import commands
from omistat.reporting import results, sections
from support import public_data

CAFT = "caft counts.csv --metadata samples.csv --test group --out res"


@pytest.fixture(autouse=True)
def adata(tmp_path, monkeypatch):
    """A study in counts.csv and samples.csv of the working folder. Plots are tested elsewhere."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sections, "draw", lambda *_, **__: [])
    adata = om.sim.microbiome(40, 30)
    save(adata)
    return adata


def save(adata, table="counts.csv"):
    adata.to_df().rename_axis("sample").to_csv(table)
    adata.obs.rename_axis("sample").to_csv("samples.csv")


def omistat(line):
    try:
        return cli.main(shlex.split(line))
    except SystemExit as stop:
        return stop.code


def written(folder="res"):
    return pd.read_csv(f"{folder}/results.tsv", sep="\t", index_col=0)


def assert_same_numbers(table, expected):
    numbers = expected.select_dtypes("number")
    assert list(table.index) == list(expected.index)
    np.testing.assert_allclose(table[numbers.columns], numbers, rtol=1e-9, atol=1e-12)


def error_line(capsys):
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    return line


@pytest.mark.parametrize("name", commands())
def test_help_has_examples_that_parse(name, capsys, tmp_path):
    assert omistat(f"{name} --help") == 0
    examples = re.findall(r"^  omistat (.*)", capsys.readouterr().out.replace("\\\n", ""), re.M)
    assert examples
    (tmp_path / "genes.txt").write_text("gene")
    for example in examples:
        assert cli._parsers()[0].parse_args(shlex.split(example)).command == name


@pytest.mark.parametrize("name", [name for name in commands() if hasattr(om.tl, name)])
def test_every_keyword_is_an_option_with_help(name):
    actions = {action.dest: action for action in cli._parsers()[1][name]._actions}
    keywords = inspect.signature(getattr(om.tl, name)).parameters.keys()
    assert keywords - actions.keys() == {"data", "copy", "executor"}
    assert [dest for dest, action in actions.items() if not action.help] == []


def test_help_imports_nothing_heavy():
    code = (
        "import sys, omistat.cli; omistat.cli.main([]);"
        "sys.exit(' '.join({'numba', 'matplotlib', 'shiny', 'pooch'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=om.__path__[0] + "/../..")


def test_caft_gives_the_python_calls_results(adata, capsys, tmp_path):
    assert omistat(f"{CAFT} --adjust sex age --reference group=case --fdr 0.1") == 0
    om.tl.caft(adata, "group", adjust=["sex", "age"], reference={"group": "case"}, fdr=0.1)
    expected = om.get.caft_df(adata)
    assert_same_numbers(written(), expected)
    assert_same_numbers(om.get.caft_df(ad.read_h5ad("res/result.h5ad")), expected)
    files = {path.name for path in (tmp_path / "res").iterdir()}
    assert files == {"results.tsv", "result.h5ad", "report.html"}
    printed = capsys.readouterr().out
    assert om.get.findings(adata)[0] in " ".join(printed.split())
    assert f"\n  {expected['pvalue'].idxmin()} " in printed


def test_caft_finds_the_published_throat_taxa():
    folder = public_data("urt_throat")
    line = f"caft {folder}/counts.csv.gz --metadata {folder}/samples.csv.gz --test smoker"
    line += " --mode published"
    assert omistat(f"{line} --adjust female --min-prevalence 0.1 --fdr 0.1 --out res") == 0
    assert set(written().query("significant").index) == {4440, 2831, 2434, 4363, 1490, 411, 3538}


def test_a_joint_tests_summary_shows_its_pvalues(capsys):
    assert omistat(f"{CAFT} --test age") == 0
    assert re.search(r"feature +pvalue +qvalue +log2fc", capsys.readouterr().out)
    assert written().columns.str.startswith("log2fc[").sum() == 2


def test_a_table_is_collapsed_to_a_rank(adata):
    genera = [f"k__Bacteria; g__Genus{i // 2}" for i in range(adata.n_vars)]
    pd.DataFrame({"Feature ID": adata.var_names, "Taxon": genera}).to_csv("taxa.csv", index=False)
    assert omistat(f"{CAFT} --taxonomy taxa.csv --rank genus") == 0
    assert set(written().index) == {f"Genus{i}" for i in range(15)}


def test_warnings_from_reading_reach_the_terminal_and_the_report(adata, capsys, tmp_path):
    adata.obs.iloc[1:].rename_axis("sample").to_csv("samples.csv")
    assert omistat(CAFT) == 1
    assert "--missing drop" in error_line(capsys)
    assert omistat(f"{CAFT} --missing drop") == 0
    assert re.fullmatch(f"warning: .*{adata.obs_names[0]}.*\n", capsys.readouterr().err)
    assert adata.obs_names[0] in (tmp_path / "res/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (CAFT.replace("group", "grop"), 1, "Choose from: 'group'"),
        (CAFT.replace("counts.csv", "absent.csv"), 1, "absent.csv"),
        (f"{CAFT} --fdr 2", 1, "--fdr must be"),
        (f"{CAFT} --fdr low", 2, "expected a number"),
        (f"{CAFT} --adjsut sex", 2, "--adjsut sex. See omistat caft --help"),
        (f"{CAFT} --out counts.csv/res", 1, "is a file"),
        ("caft counts.csv", 2, "--out"),
        ("famt counts.csv --metadata samples.csv --out res", 1, "--one-sample"),
        ("cafft", 2, "caft"),
        ("app --port 70000", 1, "--port must be"),
    ],
)
def test_errors_take_one_line_and_write_nothing(line, status, words, capsys, tmp_path):
    assert omistat(line) == status
    assert words in error_line(capsys)
    assert {path.name for path in tmp_path.iterdir()} == {"counts.csv", "samples.csv"}


def test_results_are_replaced_only_on_request_and_only_whole(capsys, tmp_path, monkeypatch):
    def contents():
        return {path.name: path.read_bytes() for path in (tmp_path / "res").iterdir()}

    def interrupt(*_):
        raise KeyboardInterrupt

    assert omistat(CAFT) == 0
    (tmp_path / "res/notes.txt").write_text("mine")
    first, other = contents(), CAFT.replace("group", "age")
    assert omistat(other) == 1
    assert "--overwrite" in error_line(capsys)
    with monkeypatch.context() as patch:
        patch.setattr(results, "render", interrupt)
        assert omistat(f"{other} --overwrite") == 130
    assert contents() == first
    assert omistat(f"{other} --overwrite") == 0
    assert [name for name, data in contents().items() if data == first[name]] == ["notes.txt"]


def test_odd_names_stay_text(adata, capsys):
    names = ["=1+1", "<script>", "$x^$", "a/b"]
    adata.var_names = [*names, *adata.var_names[4:]]
    adata.obs["group"] = adata.obs["group"].cat.rename_categories(["=1+1", "CD/UC\x1b[2J"])
    save(adata, "=1+1 $x^$.csv")
    line = CAFT.replace("counts.csv", "'=1+1 $x^$.csv'")
    assert omistat(f"{line} --reference group==1+1") == 0
    assert list(written().index[:4]) == ["'=1+1", *names[1:]]
    assert list(ad.read_h5ad("res/result.h5ad").var_names[:4]) == names
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")
def test_famt_transforms_on_request(adata):
    assert omistat(CAFT.replace("caft", "famt") + " --transform log-cpm --n-factors 1") == 0
    om.pp.log_cpm(adata)
    om.tl.famt(adata, "group", n_factors=1)
    assert_same_numbers(written(), om.get.famt_df(adata))


def test_famt_imputes_on_request():
    adata = om.sim.factor_expression(20, 100)
    adata.X[3, 4] = np.nan
    save(adata)
    assert omistat(CAFT.replace("caft", "famt") + " --impute") == 0
    om.pp.impute_knn(adata)
    om.tl.famt(adata, "group")
    assert_same_numbers(written(), om.get.famt_df(adata))


@pytest.mark.parametrize(
    "tables", ["snps.csv rna.csv --samples rows", "a.csv b.csv --no-row-ids", "both.h5mu"]
)
def test_ascend_takes_two_tables_or_one_file(tables):
    mdata = om.sim.two_tier(300, 10, 5, sparsity=0.6)
    mdata["background"].to_df().to_csv("snps.csv")
    mdata["foreground"].to_df().iloc[::-1].to_csv("rna.csv")
    mdata["background"].to_df().to_csv("a.csv", index=False)
    mdata["foreground"].to_df().to_csv("b.csv", index=False)
    mdata.write("both.h5mu")
    assert omistat(f"ascend {tables} --out res") == 0
    om.tl.ascend(mdata, "background", "foreground")
    expected = om.get.ascend_df(mdata)
    assert_same_numbers(written(), expected.set_index("source"))
    assert list(om.get.ascend_df(md.read_h5mu("res/result.h5mu"))["rule"]) == list(expected["rule"])


def test_ascend_takes_one_table_that_marks_its_tiers():
    mdata = om.sim.two_tier(300, 10, 5)
    ad.concat(dict(mdata.mod), axis="var", label="tier").write("both.h5ad")
    assert omistat("ascend both.h5ad --key-added mine --out res") == 0
    assert (
        len(om.get.ascend_df(ad.read_h5ad("res/result.h5ad"), key="mine")) == len(written()) == 10
    )


def test_survbal_gives_the_python_calls_results():
    adata = om.sim.survival(60, 12, n_signal=4)
    adata.obs["event"] += 1
    save(adata)
    line = "survbal counts.csv --metadata samples.csv --time time --event event --event-value 2"
    assert omistat(f"{line} --adjust age --n-permutations 19 --kernels jaccard --out res") == 0
    options = {"event_value": 2, "adjust": "age", "n_permutations": 19, "kernels": "jaccard"}
    om.tl.survbal(adata, "time", "event", **options)
    assert_same_numbers(written(), om.get.survbal_df(adata).astype({"step": float}))
    assert om.get.findings(ad.read_h5ad("res/result.h5ad")) == om.get.findings(adata)


def test_topics_of_a_taxon_table(adata):
    assert omistat("topics counts.csv --metadata samples.csv --n-topics 2 --out res") == 0
    om.tl.topics(adata, 2)
    assert_same_numbers(written(), om.get.topics_df(adata))


def test_a_cluster_does_the_work_and_changes_nothing():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        assert omistat(f"{CAFT} --scheduler {cluster.scheduler_address} --out far") == 0
        assert cluster.workers[0].state.executed_count > 0
    assert omistat(CAFT) == 0
    pd.testing.assert_frame_equal(written("far"), written(), check_exact=True)


def test_a_silent_scheduler_is_one_line(capsys, monkeypatch):
    monkeypatch.setattr(running, "_CONNECTION_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        assert omistat(f"{CAFT} --scheduler tcp://127.0.0.1:{ours.getsockname()[1]}") == 1
    assert "No Dask scheduler answers" in error_line(capsys)


def test_remedies_name_what_the_command_has(capsys):
    assert omistat("caft counts.csv --test group --out res") == 1
    assert "add --metadata" in error_line(capsys)
    gappy = om.sim.factor_expression(20, 100)
    gappy.X[3, 4] = np.nan
    save(gappy)
    assert omistat(CAFT.replace("caft", "famt") + " --mode published") == 1
    message = error_line(capsys)
    assert "--impute" in message
    assert "om.pp" not in message


def test_the_report_says_how_the_table_was_made(tmp_path):
    line = f"famt {tmp_path}/counts.csv --metadata samples.csv --transform clr --test group"
    assert omistat(f"{line} --out res") == 0
    html = (tmp_path / "res/report.html").read_text(encoding="utf-8")
    shown = dict(re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", html.replace("&#39;", "")))
    assert (shown["inputs"], shown["transform"]) == ("[counts.csv]", "clr")
    assert not {"out", "impute", "flags"} & shown.keys()
