"""Positions as users bring them, and the cis markers that follow."""

import numpy as np
import pandas as pd
import pytest

import omistat as om
from ascend_cases import assert_same, combined, fit, tiers
from omistat_containers.errors import AnalysisWarning
from omistat_containers.selection import select
from omistat_methods.ascend.tool.positions import cis_markers

RANDOM = np.random.default_rng(0)
GENES = pd.DataFrame(
    {
        "gene": [f"ENSG0{number}" for number in range(10)],
        "chromosome": [1, 2, 10, 4, 9] * 2,
        "start": (START := RANDOM.integers(1, 1000, 10)),
        "end": START + RANDOM.integers(1, 200, 10),
    }
)
MARKERS = pd.DataFrame(
    {"chrom": ["1", "2", "10", "4", "9"] * 4, "pos": RANDOM.integers(1, 1200, 20)},
    index=[f"z{number + 1}" for number in range(20)],
)
WINDOW = 150
EXPECTED = (
    (GENES[["chromosome"]].to_numpy() == MARKERS["chrom"].astype(int).to_numpy())
    & (GENES[["start"]].to_numpy() - WINDOW <= MARKERS["pos"].to_numpy())
    & (GENES[["end"]].to_numpy() + WINDOW >= MARKERS["pos"].to_numpy())
)
BIOMART = ["Gene stable ID", "Chromosome/scaffold name", "Gene start (bp)", "Gene end (bp)"]
ROMAN = {1: "chrI", 2: "chrII", 10: "chrX", 4: "chrIV", 9: "chrIX"}
BED = GENES.assign(chromosome="chr" + GENES["chromosome"].astype(str)).iloc[:, [1, 2, 3, 0]]
TABLES = {
    "plain": GENES,
    "granges": GENES.rename(columns={"chromosome": "seqnames"})[::-1],
    "biomart": pd.concat([GENES, GENES[:3]]).set_axis(BIOMART, axis=1).assign(**{"Gene name": ""}),
    "bed with a heading": BED.rename(columns={"chromosome": "#chr", "gene": "phenotype_id"}),
    "minus strand": GENES.rename(columns={"start": "end", "end": "start"}),
    "versions": GENES.assign(gene=GENES["gene"] + ".12"),
    "roman": GENES.assign(chromosome=GENES["chromosome"].map(ROMAN)),
    "symbols first": GENES.assign(symbol=list("aabbccddee")).iloc[:, [4, 0, 1, 2, 3]],
}


@pytest.fixture
def mdata():
    z, x = tiers()
    mdata = combined(z, x.set_axis(GENES["gene"].to_list(), axis=1))
    mdata["z"].var = MARKERS.copy()
    return mdata


def cis(mdata, genes, markers=None, window=WINDOW):
    return cis_markers(
        select(mdata, mod="x"), select(mdata, mod="z"), window, genes, markers
    ).toarray()


@pytest.mark.parametrize("name", TABLES)
def test_tables_and_their_files(mdata, name, tmp_path):
    TABLES[name].to_csv(path := tmp_path / "genes.tsv", sep="\t", index=False)
    assert EXPECTED.sum() > 10
    for table in (TABLES[name], path):
        np.testing.assert_array_equal(cis(mdata, table), EXPECTED)


def test_bed_without_a_heading(mdata, tmp_path):
    table = BED.assign(score=0, strand="+", thick=BED["start"])
    table.to_csv(path := tmp_path / "genes.bed", sep="\t", index=False, header=False)
    np.testing.assert_array_equal(cis(mdata, str(path)), EXPECTED)


def test_either_tier_from_var_or_a_table(mdata):
    mdata["x"].var, mdata["z"].var = GENES.set_index("gene"), MARKERS[[]]
    np.testing.assert_array_equal(cis(mdata, None, MARKERS), EXPECTED)
    markers = MARKERS.set_axis(["chromosome", "start"], axis=1).assign(end=MARKERS["pos"])
    np.testing.assert_array_equal(cis(mdata, pd.concat([markers, mdata["x"].var])), EXPECTED)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (GENES.assign(gene=list("abcdefghij")), "holds the foreground's ids.*'ENSG00'"),
        (GENES[:0], "holds the foreground's ids"),
        (GENES.drop(columns="chromosome"), "no column for chromosome"),
        (GENES[["gene", "chromosome"]], "no column for position"),
        (GENES.assign(start="unknown"), "no numbers"),
        (GENES.assign(chromosome="NC_001133"), "share no chromosome: 'NC_001133'"),
        (GENES.assign(start=10**8, end=10**8), "No background feature lies within 150"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_refusals(mdata, table, message):
    with pytest.raises(om.InputError, match=message):
        om.tl.ascend(mdata, "z", "x", positions=table, cis_window=WINDOW)
    assert not mdata["x"].uns


def test_features_without_a_position_are_named(mdata):
    with pytest.warns(AnalysisWarning, match="no position for 3 foreground features of 10"):
        found = cis(mdata, GENES[3:])
    np.testing.assert_array_equal(found, EXPECTED * (np.arange(10) >= 3)[:, None])


def test_the_findings_count_claims_between_features_that_share_cis_markers(mdata):
    om.tl.ascend(mdata, "z", "x", positions=GENES.assign(chromosome=1), cis_window=10_000)
    n_direct = (om.get.ascend_df(mdata)["rule"] == "R1").sum()
    assert f"share cis markers: {n_direct}." in om.get.summary(mdata)


def test_a_copy_hands_its_position_to_the_marker_that_stands_in_for_it(mdata):
    z, x = mdata["z"].to_df(), mdata["x"].to_df()
    elsewhere = MARKERS.rename(index="far_{}".format).assign(chrom="22")
    options = {"positions": GENES, "cis_window": WINDOW}
    markers = pd.concat([elsewhere, MARKERS])
    padded = fit(z.add_prefix("far_").join(z), x, background_positions=markers, **options)
    assert_same(om.tl.ascend(mdata, "z", "x", **options, copy=True), padded)
    assert om.get.ascend_statistics(padded)["n_cis_features"] > 0
