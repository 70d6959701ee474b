"""io.read against each library's bare call: python reading_speed.py [samples features]."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import anndata as ad
import bed_reader
import biom
import cyvcf2
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import omistat as om


def seconds(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def compare(name, path, bare, repeats=2):
    theirs = min(seconds(lambda: bare(path))[0] for _ in range(repeats))
    ours, adata = min(
        (seconds(lambda: om.io.read(path)) for _ in range(repeats)), key=lambda r: r[0]
    )
    kind = "sparse" if sparse.issparse(adata.X) else "dense"
    print(
        f"{name:8} {ours:6.2f} s against {theirs:6.2f} s: {ours / theirs:4.2f}x, {kind}", flush=True
    )


def read_long(path):
    return pd.read_csv(path).pivot(index="Sample", columns="OTU", values="Abundance")


def read_bed(path):
    with bed_reader.open_bed(path) as reader:
        return reader.read(dtype="int8"), reader.iid, reader.sid


def read_vcf(path):
    return np.array([site.gt_types.astype(np.int8) for site in cyvcf2.VCF(path, gts012=True)])


def main(folder, n_samples=5000, n_features=20000):
    rng = np.random.default_rng(0)
    samples, features = [f"S{i}" for i in range(n_samples)], [f"OTU{i}" for i in range(n_features)]
    n_values = n_samples * n_features // 20
    cells = rng.integers(n_features, size=n_values), rng.integers(n_samples, size=n_values)
    counts = sparse.csr_matrix((rng.integers(1, 500, n_values), cells), (n_features, n_samples))

    with (folder / "table.tsv").open("w") as file:
        file.write("\t".join(["#OTU ID", *samples]) + "\n")
        rows = ["\t".join(map(str, row)) for row in counts[:200].toarray().tolist()]
        file.writelines(f"{name}\t{rows[i % len(rows)]}\n" for i, name in enumerate(features))
    compare("TSV", folder / "table.tsv", lambda path: pd.read_csv(path, sep="\t", index_col=0), 1)

    long = pd.DataFrame(counts[:, :100].toarray(), features, samples[:100]).stack()
    long.rename_axis(["OTU", "Sample"]).rename("Abundance").to_csv(folder / "long.csv")
    compare("long", folder / "long.csv", read_long)

    with h5py.File(folder / "table.biom", "w") as file:
        biom.Table(counts, features, samples).to_hdf5(file, "benchmark")
    compare("BIOM", folder / "table.biom", biom.load_table)

    obs, var = pd.DataFrame(index=samples), pd.DataFrame(index=features)
    ad.AnnData(counts.T.tocsr(), obs, var).write_h5ad(folder / "table.h5ad")
    compare("h5ad", folder / "table.h5ad", ad.read_h5ad, 5)

    calls = rng.integers(3, size=(n_features, n_samples), dtype=np.int8).T
    bed_reader.to_bed(folder / "calls.bed", calls, {"iid": samples, "sid": features})
    compare("PLINK", folder / "calls.bed", read_bed, 5)

    with (folder / "calls.vcf").open("w") as file:
        file.write("##fileformat=VCFv4.2\n##contig=<ID=1>\n")
        file.write('##FORMAT=<ID=GT,Number=1,Type=String,Description="calls">\n')
        file.write("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *samples]))
        rows = ["\t".join(row) for row in np.array(["0/0", "0/1", "1/1"])[calls.T[:200]]]
        for i, name in enumerate(features):
            file.write(f"\n1\t{i + 1}\t{name}\tA\tT\t.\t.\t.\tGT\t{rows[i % len(rows)]}")
    compare("VCF", folder / "calls.vcf", read_vcf, 1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
