import asyncio
import http.client
import inspect
import warnings
from urllib.parse import urlsplit

import pytest

import omistat as om
from omistat._methods import declared
from omistat.app import forms, jobs, sources
from omistat.app.uploads import VisitorFolder
from omistat.reporting import script
from omistat_containers.messages import Argument, Code, Function, Message
from omistat_methods.common.calls import Call

TAXA = sources.load(Call("sim.microbiome", (30, 40)))


def calls(name, values):
    return sources.job(declared(name), values, TAXA).calls


@pytest.mark.parametrize("method", forms.offered().values(), ids=forms.offered())
def test_fields_are_arguments_and_none_takes_code(method):
    fields = {field.name for field in method.form.fields}
    taken = {n for f in (method.function, method.contents) for n in inspect.signature(f).parameters}
    assert fields <= taken - {"formula"}
    assert method.example is None or method.example.arguments.keys() <= fields


def test_a_form_becomes_the_python_that_runs():
    values = {"test": "group", "transform": "clr", "fdr": 0.05, "n_factors": 1, "formula": "age"}
    python = script.as_python(calls("famt", values))
    assert python.splitlines()[2:] == [
        "data = om.sim.microbiome(30, 40)",
        "om.pp.clr(data)",
        "om.tl.famt(data, test='group', n_factors=1)",
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", om.AnalysisWarning)
        exec(python, names := {})
        expected = om.get.famt_df(script.run(calls("famt", values)))
    assert om.get.famt_df(names["data"]).equals(expected)


@pytest.mark.parametrize("values", [{"transform": "log"}, {"fdr": "0.1"}, {"test": {"a": 1}}])
def test_values_outside_the_form_are_refused(values):
    with pytest.raises(forms.FieldError) as caught:
        calls("famt", {"test": "group"} | values)
    assert caught.value.field in values


def test_samples_can_be_left_out():
    names = list(TAXA.data.obs_names)
    (_, call) = calls("caft", {"test": "group", "mask_obs": f" {names[0]}\n\n"})
    assert call.keywords["mask_obs"] == names[1:]
    with pytest.raises(forms.FieldError, match="not samples of the table: 'nobody'"):
        calls("caft", {"test": "group", "mask_obs": "nobody"})


def test_only_ticked_distances_are_used():
    outcome = {"time": "t", "event": "e"}
    assert (
        calls("survbal", outcome | {"kernels": ("bray_curtis", "jaccard")})[-1].keywords == outcome
    )
    assert calls("survbal", outcome | {"kernels": ("jaccard",)})[-1].keywords["kernels"] == [
        "jaccard"
    ]
    with pytest.raises(forms.FieldError, match="Tick at least one"):
        calls("survbal", outcome | {"kernels": ()})


@pytest.mark.parametrize(("name", "words"), [("ascend", "second table"), ("topics", "FASTQ")])
def test_a_method_asks_for_the_data_that_it_lacks(name, words):
    with pytest.raises(forms.FieldError, match=words):
        calls(name, {"bins": True})


def test_a_message_offers_only_what_the_page_has():
    message = Message(
        "There are gaps.",
        (
            ("Try ", Code("adata.dropna()"), "."),
            ("Use ", Function("pp.impute_knn"), "."),
            ("Set ", Argument("missing", "drop"), "."),
            ("Pass ", Argument("key_added"), "."),
        ),
    )
    assert message.worded(forms.speller(forms.fields(declared("famt")))) == (
        "There are gaps. Use “Fill gaps in the table from similar features”. "
        "Set “Samples with a gap in these columns: Leave them out”."
    )


def test_only_uploads_are_adopted_and_they_stay_in_the_workspace(tmp_path):
    workspace = VisitorFolder()
    (tmp_path / "other.csv").write_text("not an upload")
    with pytest.raises(om.InputError):
        workspace.adopt([{"name": "a.csv", "datapath": tmp_path / "other.csv"}])
    assert (tmp_path / "other.csv").exists()
    received = tmp_path / "fileupload-1" / "job" / "0.csv"
    received.parent.mkdir(parents=True)
    received.write_text("an upload")
    (upload,) = workspace.adopt([{"name": "../a/b.csv", "datapath": received}])
    assert workspace.without_paths(str(upload.path)) == "_a_b.csv"
    workspace.close()
    assert not upload.path.exists()


def test_the_server_refuses_a_large_upload_from_its_declared_size(address):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)
    connection.request("POST", "/session/1/upload/1", headers={"Content-Length": "1000001"})
    with connection.getresponse() as response:
        assert response.status == 413
        assert b"larger than 1 MB" in response.read()
    connection.close()


def test_cancelling_ends_the_process(tmp_path, monkeypatch):
    start, processes = asyncio.create_subprocess_exec, []

    async def remember(*arguments, **options):
        processes.append(await start(*arguments, **options))
        asyncio.current_task().cancel()
        return processes[0]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", remember)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(jobs.analyse([], tmp_path, lambda state: None))
    assert processes[0].returncode < 0


def test_tables_without_ids_are_paired_on_request(tmp_path):
    (tmp_path / "table").write_text("g1,g2\n0.5,-1\n-2,3\n0.25,0\n")
    (tmp_path / "second").write_text("m1,m2\n1,0\n1,1\n0,1\n")
    files = {name: [script.Upload(tmp_path / name)] for name in ("table", "second")}
    with pytest.raises(forms.FieldError, match="“Samples are in: Rows, without ids”"):
        sources.read(files, {})
    assert sources.read(files, {"samples": forms.NUMBERED}).data.shape == (3, 4)
