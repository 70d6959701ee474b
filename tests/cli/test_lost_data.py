"""No command destroys what it was not asked to replace, and each failure takes one line."""

import signal
import subprocess
import sys

import anndata as ad
import pytest

import omistat as om
from omistat import cli
from omistat.reporting import results, sections

FAMT = ["famt", "genes.h5ad", "--test", "group", "--out", "res"]
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and limits")


@pytest.fixture(autouse=True)
def _study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sections, "draw", lambda *_: [])
    om.sim.factor_expression(12, 60).write("genes.h5ad")


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_command_never_replaces_its_own_input(tmp_path, capsys):
    assert cli.main(FAMT) == 0
    before = files(tmp_path / "res")
    assert cli.main(["famt", "res/../res/result.h5ad", *FAMT[2:], "--overwrite"]) == 1
    assert "would replace the input" in capsys.readouterr().err
    assert files(tmp_path / "res") == before


def test_of_two_commands_on_one_folder_the_later_fails(tmp_path, monkeypatch, capsys):
    render, other = results.render, {}

    def let_another_finish(*arguments):
        monkeypatch.setattr(results, "render", render)
        assert cli.main([*FAMT, "--key-added", "other"]) == 0
        other.update(files(tmp_path / "res"))
        return render(*arguments)

    monkeypatch.setattr(results, "render", let_another_finish)
    assert cli.main(FAMT) == 1
    assert "nothing was written" in capsys.readouterr().err
    assert files(tmp_path / "res") == other


def test_a_result_of_the_other_kind_goes_with_its_table(tmp_path):
    assert cli.main(FAMT) == 0
    om.io.combine({"rna": ad.read_h5ad("genes.h5ad")}).write("genes.h5mu")
    assert cli.main(["famt", "genes.h5mu", *FAMT[2:], "--overwrite"]) == 0
    assert set(files(tmp_path / "res")) == {"results.tsv", "result.h5mu", "report.html"}


def test_a_report_never_replaces_data(tmp_path):
    before = files(tmp_path)
    with pytest.raises(om.InputError, match=r"ends in \.html"):
        om.report(ad.read_h5ad("genes.h5ad").om.famt("group"), "genes.h5ad")
    assert files(tmp_path) == before


@needs_posix
def test_no_room_for_the_results_is_one_line(tmp_path):
    code = (
        "import resource, sys, omistat.cli, omistat.reporting.sections as sections;"
        "sections.draw = lambda *_: [];"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000));"
        "sys.exit(omistat.cli.main())"
    )
    done = subprocess.run([sys.executable, "-B", "-c", code, *FAMT], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert list(files(tmp_path)) == ["genes.h5ad"]


@needs_posix
def test_ctrl_c_while_the_libraries_load_is_one_line():
    code = (
        "import signal, sys, _omistat_command\n"
        "sys.addaudithook(lambda event, args: event == 'import' and args[0] == 'pandas'"
        f" and signal.raise_signal({signal.SIGINT:d}))\n"
        "_omistat_command.main()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "error: Interrupted.\n")
