"""Delimited text and workbooks as people save them."""

import bz2
import csv
import gzip
import io
import lzma

import numpy as np
import openpyxl
import pandas as pd
import pytest

import omistat as om
from omistat_containers.readers.metadata import read_metadata, read_rows
from support import reloaded

pytestmark = pytest.mark.filterwarnings("ignore::omistat_containers.errors.AnalysisWarning")

COUNTS = "id,007,1.10,NA,Zoë\nOTU1,1200,0,3,16777217\nOTU2,5,2,0,7\nOTU3,0,1,9,4\n"
SHEET = "sample id,group,bmi\nZoë,None,22.5\nNA,café,NA\n1.10,None,31\n007,café,19.25\n"
VALUES = [[1200, 5, 0], [0, 2, 1], [3, 0, 9], [16777217, 7, 4]]


def quoted(text):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(text.splitlines()))
    return out.getvalue()


def workbook(text):
    out, book = io.BytesIO(), openpyxl.Workbook()
    for row in [["Title"], [], *csv.reader(text.splitlines())]:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


SAVED_AS = {
    "plain": lambda t: t,
    "tabs": lambda t: t.replace(",", "\t"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "windows": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "unicode text": lambda t: t.replace(",", "\t").encode("utf-16"),
    "decomposed accents": lambda t: t.replace("ë", "e\u0308").replace("é", "e\u0301"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "bzip2": lambda t: bz2.compress(t.encode(), 1),
    "xz": lambda t: lzma.compress(t.encode()),
    "two-row header": lambda t: "Ids,,Values\n" + t,
    "title": lambda t: "Study of the gut, 2024\n\n" + t,
    "wide title": lambda t: "Exported,2024,by,the,lab\n\n" + t,
    "padded title": lambda t: "Study,,\n,,\n" + t,
    "comments": lambda t: "# made by hand\n#" + t + "# the end\n",
    "fenced": lambda t: f"```\n{t}```\n",
    "footnote": lambda t: t + "\nSource: our lab,,,,\n",
    "blank rows": lambda t: t.replace("\n", "\n\n,,\n"),
    "spaces": lambda t: t.replace(",", " , ").replace("\n", "\xa0\n"),
    "closing separators": lambda t: t.replace("\n", ",\n"),
    "short header": lambda t: t.partition(",")[2],
    "quotes": quoted,
    "xlsx": workbook,
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(form, write):
    save = SAVED_AS[form]
    adata = om.io.read(write(save(COUNTS)), metadata=write(save(SHEET), "sheet.gz"))
    assert list(adata.obs_names) == ["007", "1.10", "NA", "Zoë"]
    assert list(adata.var_names) == ["OTU1", "OTU2", "OTU3"]
    assert adata.X.dtype == np.int64 and adata.X.tolist() == VALUES
    assert adata.obs["group"].tolist() == ["café", "None", "café", "None"]
    np.testing.assert_array_equal(adata.obs["bmi"], [19.25, 31, np.nan, 22.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,a,a\nf,1,2\n", "duplicate.*'a'"),
        ("id,a,b\nf,1,2\nf,3,4\n", "duplicate.*'f'"),
        ("id,a,b\nf,1,2\ng,<5,4\n", "row 'g', column 'a' is '<5'"),
        ("id,a,b\nf,1,2\ng,3,4\nh,5", "Line 4"),
        ("id,a,b\nf,1,2\ng,3,4\nh,5,6,7\n", "Line 4"),
        ("id,a,b\n" + "".join(f"f{i},1,2\n" for i in range(300)) + "h,5,6,7\n", "Line 302"),
        ("id,a,b\nf,1,2\n,3,4\n", "no id"),
        ("id,a,\nf,1,2\ng,3,4\n", "no name"),
        ("f1,1,2\nf2,3,4\nf3,5,6\n", "no header"),
        ("id\ta\tb\nf\t1,200\t2\n", "'1,200' is ambiguous"),
        ("id\ta\tb\nf\t1.200\t2\n", "'1.200' is ambiguous"),
        ("id,a,b\nCafé,1,2\n".encode("cp1252"), "encoding"),
        ("id,a,b\nk__A;p__B,3,4\nk__A;p__B;c__C,1,2\n", "nested ranks"),
        (">read\nACGT\n", "count_kmers"),
        ("a,b,c\n1,0,2\n1,2,0\n", "no ids"),
        ("a,b,c\n1.5,0,2\n-1.5,2,0\n", "no ids"),
        ("id,a,b\n", "no rows"),
        ("", "empty"),
    ],
)
def test_doubtful_tables_are_refused(content, message, write):
    with pytest.raises(om.InputError, match=message):
        om.io.read(write(content))


def test_options_settle_doubts(write):
    assert om.io.read(write("id\ta\nf\t1,200\n"), decimal=".").X.item() == 1200
    assert om.io.read(write("id;a\nf;1.200\n"), decimal=",").X.item() == 1200
    legacy = write("id,a\nCafé,1e+05\n".encode("cp1252"))
    assert om.io.read(legacy, encoding="cp1252").to_df().to_dict() == {"Café": {"a": 100_000}}


def test_rows_without_ids_are_numbered_on_request(write, monkeypatch):
    monkeypatch.setattr("omistat_containers.readers.text.numbers._CHUNK_CELLS", 6)
    path = write("m1,m2,m3\n1,0,2\nNA,NA,NA\n1,2,0\n0,1,1\n")
    adata = om.io.read(path, row_ids=False)
    assert list(adata.obs_names) == ["row1", "row2", "row3", "row4"]
    assert list(adata.var_names) == ["m1", "m2", "m3"]
    np.testing.assert_array_equal(adata.X, [[1, 0, 2], [np.nan] * 3, [1, 2, 0], [0, 1, 1]])
    with pytest.raises(om.InputError, match="samples in rows"):
        om.io.read(path, row_ids=False, samples="columns")
    with pytest.raises(om.InputError, match="ids of its own"):
        om.io.read(path, row_ids=False, format="mothur")


def test_orientation(write):
    table = write(",a,b,c\nx,1,2,3\ny,4,5,6\n")
    with pytest.warns(UserWarning, match="Took the columns as samples"):
        adata = om.io.read(table)
    assert adata.shape == (3, 2) and "Took the" in adata.uns["omistat"]["warnings"][0]
    assert om.io.read(table, samples="rows").shape == (2, 3)
    assert om.io.read(table, metadata=write("id,g\ny,u\nx,v\n", "m")).X.tolist()[0] == [1, 2, 3]


def test_totals_and_annotations_are_no_samples(write):
    text = "taxonomy,a,b,Total,OTU ID\nk__B;p__F,1,2,3,f\nk__B;p__F,3,4,7,g\n,4,6,10,Total\n"
    adata = om.io.read(write(text))
    assert adata.to_df().to_dict() == {"f": {"a": 1, "b": 2}, "g": {"a": 3, "b": 4}}
    assert adata.var["phylum"].tolist() == ["F", "F"]


def test_a_taxonomy_without_a_header(write):
    taxonomy = write("OTU2\tk__B; p__F\t0.9\nOTU1\tk__B; p__A\t1.0\nOTU3\tUnassigned\t1.0\n", "t")
    phyla = om.io.read(write(COUNTS), taxonomy=taxonomy).var["phylum"]
    assert phyla.dropna().to_dict() == {"OTU1": "A", "OTU2": "F"}


def test_the_header_among_rows_of_text(write):
    titled = read_metadata(write("Study 5,by me\n\npatient,group,site\np1,a,x\np2,b,y\n"))
    assert titled["site"].to_dict() == {"p1": "x", "p2": "y"}
    for top in ("#patient,group\n", "Study\nof 2024\n\npatient,group\n", "group\n\n"):
        assert read_metadata(write(top + "p1,a\np2,b\n"))["group"].to_dict() == {
            "p1": "a",
            "p2": "b",
        }
    assert list(read_metadata(write("tube,n\nblank,a\nsample,b\nmock,c\n"))["n"]) == list("abc")


@pytest.mark.parametrize(
    "top",
    [
        "# from REDCap, by me, 2024\npatient,group,site\n",
        "Study,by me,2024\n\npatient,group,site\n\n",
        "[Header],,\nVersion,4,\nWorkflow,FASTQ,\n,,\n[Data],,\nSample_ID,group,site\n",
        "#patient,group,site\n#q2:types,categorical,categorical\n",
        "#patient,group,site\n",
        "group,site\n",
    ],
)
def test_titles_above_a_table_of_words(write, top):
    sheet = read_metadata(write(top + "ann,a,x\nbob,b,x\ncy,a,x\ndi,b,x\n"))
    assert sheet["group"].to_dict() == {"ann": "a", "bob": "b", "cy": "a", "di": "b"}


@pytest.mark.parametrize(
    "text", ["Study\ntube,n\nann,a\nbob,b\n", "Study,by me\n\ntube,101,102\nf,1,2\ng,3,4\n"]
)
def test_a_header_in_doubt_is_refused(write, text):
    with pytest.raises(om.InputError, match=r"header may be line 1 .* or line [23]"):
        read_metadata(write(text))


def test_metadata_types(write, tmp_path):
    text = (
        "#SampleID\tcage\tcode\tCD/UC\tok\tage\n#q2:types\tcategorical\n# note\n"
        "a\t10\t007\tCD\tTRUE\t3\nb\t2\t012\t\tfalse\t4\nblank\t2\t1\t\t\tnone\n"
    )
    counts = pd.DataFrame({"f": [1, 2]}, ["a", "b"])
    obs = reloaded(om.io.read(counts, metadata=write(text)), "h5ad", tmp_path).obs
    assert list(obs["cage"].cat.categories) == ["2", "10"]
    assert obs["code"].tolist() == ["007", "012"]
    assert obs["CD_UC"].isna().tolist() == [False, True]
    assert obs["ok"].tolist() == [True, False] and obs["age"].tolist() == [3, 4]


def test_levels_that_differ_in_case_are_one_but_file_names_are_not(write):
    with pytest.warns(UserWarning, match="'yes' as 'Yes'.*letter case"):
        sheet = read_metadata(write("id,smoker,file\na,Yes,x.fq\nb,yes,X.fq\nc,No,y.fq\n"))
    assert sheet.to_dict("list") == {
        "smoker": ["Yes", "Yes", "No"],
        "file": ["x.fq", "X.fq", "y.fq"],
    }


def test_a_workbooks_text_and_true_numbers_keep_their_own_decimal_marks(tmp_path):
    sheet = pd.DataFrame({"bmi": ["22,5", "31"], "reads": ["1.200", "3.400"], "od": [1.234, 2.5]})
    sheet.set_axis(["a", "b"]).to_excel(path := tmp_path / "book.xlsx", index_label="id")
    assert read_metadata(path).loc["a"].tolist() == [22.5, 1200, 1.234]
    pd.DataFrame({"a": [1.234, 5]}, ["f", "g"]).to_excel(path, index_label="id")
    assert om.io.read(path).X.tolist() == [[1.234, 5]]


def test_rows_come_as_text_without_ids(write):
    rows = read_rows(write("#chr\tstart\tend\tname\n1\t5\t9\tg\n1\t007\t12\tg\n"))
    assert rows.to_dict("list") == {
        "#chr": ["1", "1"], "start": ["5", "007"], "end": ["9", "12"], "name": ["g", "g"],
    }  # fmt: skip


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"a": [1, 2], "b": [3, 4]}, ["f", "g"]).to_excel(book, sheet_name="counts")
        pd.DataFrame({"age": [5.5, 6]}, ["b", "a"]).to_excel(book, sheet_name="samples")
    with pytest.raises(om.InputError, match=r"several sheets.*'counts', 'samples'.* sheet="):
        om.io.read(path)
    with pytest.raises(om.InputError, match="metadata_sheet="):
        om.io.read(path, sheet="counts", metadata=path)
    assert om.io.read(path, sheet="counts", metadata=path, metadata_sheet="samples").n_obs == 2
    adata = om.io.read(f"{path}::counts", metadata=f"{path}::samples")
    assert adata.obs["age"].to_dict() == {"a": 6, "b": 5.5}


@pytest.mark.parametrize("seed", range(40))
def test_write_then_read_gives_the_same_table(seed, tmp_path):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(1, 9, 2)
    odd = ["007", "1.10", "NA", "a b", "x,y", 'q"r', "é;è", "=1+1", "a/b", "1e5", "None", "True"]
    values = (
        rng.integers(0, 10**9, (p, n))
        if seed % 2
        else rng.normal(size=(p, n)) * 10.0 ** rng.integers(-9, 9)
    )
    frame = pd.DataFrame(values, rng.choice(odd, p, False), rng.choice(odd, n, False))
    separator = "\t,;"[seed % 3]
    decimal = "," if separator == ";" else "."
    frame.to_csv(tmp_path / "t.gz", sep=separator, decimal=decimal, index_label="id")
    adata = om.io.read(tmp_path / "t.gz")
    assert (list(adata.var_names), list(adata.obs_names)) == (list(frame.index), list(frame))
    np.testing.assert_array_equal(adata.X.T, values)
