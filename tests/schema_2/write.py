"""Wrote this folder, with omistat 0.2.0. Do not run it again: copy it for the next schema."""

import json
import lzma
import sys
import tempfile
from pathlib import Path

import numpy as np

import omistat as om

FOLDER = Path(__file__).parent


def taxa():
    adata = om.sim.microbiome(48, 20)
    adata.obs["diet"] = np.tile(["fish", "mixed", "vegan"], 16)
    adata.obs["study"] = np.tile(["a", "a", "b", "b"], 12)
    om.tl.caft(adata, "group", adjust="sex")
    om.tl.caft(adata, "diet", key_added="levels")
    om.tl.caft(adata, "group", cohort="study", key_added="pooled")
    om.tl.caft(adata, "group", mode="published", intervals=True, key_added="published")
    om.tl.caft_estimate(adata, ["diet", "sex"])
    om.tl.mirkat(adata, "group", n_permutations=99)
    om.tl.topics(adata, 2, n_starts=1)
    return adata


def survival():
    adata = om.sim.survival(60, 10, n_signal=4, effect=1.5)
    om.tl.survbal(adata, "time", "event", adjust="age", n_permutations=99)
    om.tl.mirkats(adata, "time", "event", n_permutations=99)
    om.tl.score_balance(adata, adata, time="time", event="event")
    return adata


def genes():
    adata = om.sim.factor_expression(20, 80, effect=3)
    adata.X = np.random.default_rng(0).poisson(2 ** (adata.X / 2 + 5))
    om.tl.famt(adata, "group")
    om.tl.remove_factors(adata, adata)
    om.tl.famt(adata, "group", mode="published", max_factors=3, key_added="published")
    return adata


def tiers():
    mdata = om.sim.two_tier(300, 8, 5, sparsity=0.5, p_cross=0.3, r2=0.7)
    om.tl.ascend(mdata, "background", "foreground")
    om.tl.ascend(mdata, "background", "foreground", mode="published", key_added="published")
    om.tl.associate(mdata, "background", "foreground")
    return mdata


def known_genomes():
    genomes = om.sim.genomes(3, 2000)
    return om.io.quantify_genomes(om.sim.reads(om.sim.community(genomes, 2), 500), genomes)


def unknown_genomes():
    community = om.sim.community(om.sim.genomes(3, 4000, height=1), 8, alpha=1, identity=0.99)
    adata = om.io.count_kmers(om.sim.reads(community, 1500), scaled=20, min_count=10)
    om.tl.topics(adata)
    om.tl.project_topics(adata, adata, key_added="projected")
    return adata


def main():
    sys.path.insert(0, str(FOLDER.parent))
    from test_saved_results import checksum

    contents = {}
    for study in (taxa, survival, genes, tiers, known_genomes, unknown_genomes):
        data = study()
        name = f"{study.__name__}.{'h5mu' if study is tiers else 'h5ad'}.xz"
        with tempfile.TemporaryDirectory() as folder:
            plain = Path(folder, name).with_suffix("")
            data.write(plain)
            (FOLDER / name).write_bytes(lzma.compress(plain.read_bytes()))
        contents[name] = {
            key: {
                variable: float(f"{checksum(values.values):.9g}")
                for variable, values in om.get.dataset(data, key).data_vars.items()
            }
            for key in om.get.runs(data)["key"]
        }
    (FOLDER / "contents.json").write_text(json.dumps(contents, indent=1) + "\n")


if __name__ == "__main__":
    main()
