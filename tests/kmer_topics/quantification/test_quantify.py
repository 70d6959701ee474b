import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import omistat as om
from support import FILE_FORMATS, public_data, reloaded

KNOWN = Path(__file__).parent / "reference" / "known"
GENOMES = om.sim.genomes(5, 5000, height=0.03)
COMMUNITY = om.sim.community(GENOMES, read_share=[[0.6, 0.3, 0.098, 0.002, 0]] * 100)


@pytest.mark.parametrize("fit", json.loads((KNOWN / "case.json").read_text())["fits"])
def test_exact_references_give_the_poisson_fit(fit):
    options = {name: fit[name] for name in ("k", "scaled", "error_rate")}
    adata = om.io.quantify_genomes(KNOWN / "reads.fasta.gz", KNOWN / "genomes.fasta.gz", **options)
    # The reference weights each word near an end, and keeps undetected genomes.
    margin = 0.2 * np.array(fit["se"][:4])
    assert (np.abs(adata.X[0] - fit["read_share"])[:4] < margin).all()
    assert (np.abs(adata.layers["cell_share"][0] - fit["cell_share"])[:4] < 2 * margin).all()
    assert adata.layers["detected"].tolist() == [[True, True, True, True, False]]
    assert adata.obs["unmatched_fraction"].item() == 1 - fit["matched_words"] / fit["kept_words"]
    duplicates = adata.obs["duplicate_fraction"].item()
    without = adata.obs["design_effect"].item() * (1 - duplicates) / (1 + duplicates)
    assert without == pytest.approx(fit["design_effect"])


def test_bee_viruses():
    folder = public_data("bee-viruses")
    fit = json.loads((folder / "known_fit.json").read_text())
    adata = om.io.quantify_genomes(folder / "reads.fasta.gz", folder / "genomes.fasta.gz")
    np.testing.assert_allclose(adata.X[0], fit["read_share"], atol=0.01)
    # The reference takes the interleaved mates for separate reads.
    assert adata.obs["design_effect"].item() > 1.5 * fit["design_effect"]


@pytest.mark.parametrize(("paired", "k"), [(False, 21), (True, 21), (False, 8)])
def test_intervals_cover(paired, k):
    reads = om.sim.reads(COMMUNITY, 500, paired=paired)
    adata = om.io.quantify_genomes(reads, GENOMES, k=k)
    covered = (adata.layers["lower"] <= reads.truth.X) & (adata.layers["upper"] >= reads.truth.X)
    assert covered.mean() >= 0.93
    np.testing.assert_allclose(adata.X.mean(axis=0), reads.truth.X[0], atol=0.01)
    assert (adata.obs["design_effect"] > 180).all() == paired


def test_error_rate_is_estimated():
    reads = om.sim.reads(COMMUNITY[:1], 20_000, error_rate=0.02)
    adata = om.io.quantify_genomes(reads, GENOMES)
    assert adata.obs["error_rate"].item() == pytest.approx(0.02, rel=0.1)
    assert adata.layers["lower"][0, -1] == 0


def test_twins_are_flagged_and_empty_samples_are_nan():
    reads = om.sim.reads(COMMUNITY[:1], 2000) | {"none": np.full((9, 50), 78, np.uint8)}
    with pytest.warns(UserWarning) as caught:
        adata = om.io.quantify_genomes(reads, GENOMES | {"$twin^$": GENOMES["genome1"]})
    assert len(caught) == 2
    assert adata.var["ambiguous"].tolist() == [True, False, False, False, False, True]
    assert adata.layers["lower"][0, 0] == 0 and adata.layers["upper"][0, 0] > 0.58
    assert adata.X[0, [0, -1]].sum() == pytest.approx(0.6, abs=0.04)
    assert np.isnan(adata.X[1]).all()
    assert "told apart" in om.get.summary(adata)
    om.pl.quantify_shares(adata).figure.canvas.draw()


@pytest.mark.parametrize("file_format", FILE_FORMATS)
def test_workers_and_saving(file_format, tmp_path):
    reads = om.sim.reads(COMMUNITY[:3], 300, paired=True, folder=tmp_path)
    fasta = GENOMES.write_fasta(tmp_path / "genomes.txt")
    first = om.io.quantify_genomes(reads, GENOMES, n_jobs=1)
    second = reloaded(om.io.quantify_genomes(tmp_path, fasta, n_jobs=2), file_format, tmp_path)
    pd.testing.assert_frame_equal(om.get.quantify_df(first), om.get.quantify_df(second))
    assert "21-mers" in om.get.methods_text(second)
