"""Real studies, and short runs of the calibration in tests/benchmarks."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import caft_cases as cases
import omistat as om
from support import public_data

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")


def test_faecalibacterium_is_lower_in_crohns_disease_in_any_unit():
    shares, samples = (
        pd.read_csv(public_data("hmp2") / f"{part}.csv.gz", index_col=0)
        for part in ("proportions", "samples")
    )
    options = {"contrast": ("diagnosis", "CD", "nonIBD"), "subject": "participant_id"}
    first, *others = (
        cases.table(ad.AnnData(values, obs=samples), None, **options)
        for values in (shares, 100 * shares, (100 * shares).mul(samples["reads"], axis=0).round())
    )
    assert first.loc["Faecalibacterium_prausnitzii", "direction"] == "lower in CD than nonIBD"
    for other in others:
        assert_allclose(other[["log2fc", "pvalue"]], first[["log2fc", "pvalue"]], atol=0.01)


def test_oral_species_are_raised_in_colorectal_cancer_by_a_credible_amount():
    known = ["Fusobacterium_nucleatum", "Parvimonas_micra", "Peptostreptococcus_stomatis"]
    found = cases.table(cases.real("crc_species"), "crc", adjust="study").loc[known]
    assert found["significant"].all()
    assert 2 < found["lower"].min() < found["upper"].max() < 11


def test_body_sites_differ_whatever_the_reference():
    folder = public_data("formats") / "qiime2"
    adata = om.io.read(folder / "table.qza", metadata=folder / "sample-metadata.tsv")
    first, second = (
        cases.table(adata, "body-site", reference={"body-site": site})["qvalue"]
        for site in ("gut", "tongue")
    )
    assert (first <= 0.05).sum() > 50
    assert_allclose(first, second, rtol=1e-6)
    pair = cases.table(adata, None, contrast=("body-site", "gut", "tongue")).query("significant")
    assert pair["log2fc"].abs().min() > 2
    assert min((pair["log2fc"] > 0).sum(), (pair["log2fc"] < 0).sum()) >= 15


@pytest.mark.parametrize("floor", [1, 2, 40])
def test_unequal_depth_alone_gives_few_discoveries(floor):
    rejected, with_discovery = [], 0
    for seed in range(30):
        adata = om.sim.microbiome(60, 150, n_changed=0, depth=1500 * floor, depth_ratio=8, rng=seed)
        adata.X = np.where(floor > adata.X, 0, adata.X)
        found = cases.table(adata).dropna(subset="pvalue")
        rejected.append((found["pvalue"] < 0.05).mean())
        with_discovery += found["significant"].any()
    assert np.mean(rejected) < 0.06
    assert with_discovery <= 4


def test_limits_cover_the_truth():
    studies = (om.sim.microbiome(80, 100, fold_change=6, rng=seed) for seed in range(20))
    found = pd.concat([cases.table(adata).join(adata.var).query("changed") for adata in studies])
    assert found.eval("lower <= true_log2fc <= upper").mean() >= 0.92
    assert (found["log2fc"] / found["true_log2fc"]).mean() == pytest.approx(1, abs=0.12)
