from pathlib import Path

import pytest

import omistat as om
from omistat.cli.samples import from_names, from_sheet


def grouped(names, paired=None):
    files = from_names([Path(name) for name in names.split()], paired)
    return {sample: len(found) for sample, found in files.items()}


@pytest.mark.parametrize(
    ("names", "paired", "expected"),
    [
        ("a.fq.gz x/b.v2.FASTA", None, {"a": 1, "b.v2": 1}),
        ("a_R2.fq a_R1.fq b.R1.fq", None, {"a": 2, "b": 1}),
        ("a_S1_L001_R1_001.fastq.gz a_S1_L002_R1_001.fastq.gz", None, {"a": 2}),
        ("a_R1.fq a_R2.fq", False, {"a_R1": 1, "a_R2": 1}),
        ("day_1.fq day_2.fq day_3.fq", None, {"day_1": 1, "day_2": 1, "day_3": 1}),
        ("rat_R1.fq rat_R2.fq rat_R3.fq", None, {"rat_R1": 1, "rat_R2": 1, "rat_R3": 1}),
        ("SRR7_1.fq SRR7_2.fq", True, {"SRR7": 2}),
        ("day_1.fq day_2.fq", False, {"day_1": 1, "day_2": 1}),
    ],
)
def test_files_are_grouped_by_name(names, paired, expected):
    assert grouped(names, paired) == expected


@pytest.mark.parametrize(
    ("names", "paired", "message"),
    [
        ("day_1.fq day_2.fq", None, "--paired or --no-paired"),
        ("x/a.fq y/a.fq.gz", None, "Several files are named 'a'"),
        ("a_1.fq a_2.fq b_1.fq", True, "no mate for 'b'"),
        ("a_1.fq a_2.fq a_3.fq a_4.fq", True, "no mate for 'a_1'"),
    ],
)
def test_doubtful_names_are_refused(names, paired, message):
    with pytest.raises(om.InputError, match=message):
        grouped(names, paired)


def test_a_sheet_as_excel_saves_it(tmp_path):
    text = "Sample ID;Diät;forward;reverse\r\n007;a; r/1.fq.gz ;r/2.fq.gz\r\n\r\nNA;b;3.fq;\r\n"
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8-sig", newline="")
    files, metadata = from_sheet(tmp_path / "sheet.csv")
    assert files == {
        "007": [tmp_path / "r/1.fq.gz", tmp_path / "r/2.fq.gz"],
        "NA": [tmp_path / "3.fq"],
    }
    assert metadata.to_dict() == {"Diät": {"007": "a", "NA": "b"}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,group\na,x\n", "no headed column"),
        ("sample,file\na,a.fq\nb,\n", "no file for 'b'"),
        ("sample,file\na,a.fq\nb,./a.fq\n", "'a.fq' twice"),
        ("sample,file\na,a.fq\na,b.fq\n", "duplicate"),
        ("a,a.fq\nb,b.fq\n", "header"),
    ],
)
def test_a_faulty_sheet_is_refused(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(om.InputError, match=message):
        from_sheet(tmp_path / "sheet.csv")
