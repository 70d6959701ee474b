"""Genotypes from VCF and PLINK files, as counts of one allele."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.arrays import Array
from omistat_containers.errors import (
    InputError,
    check_size,
    counted,
    listing,
    optional_import,
    warn,
)
from omistat_containers.notes import set_notes
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.readers.tables import new_table

COMPACT_CELLS = 2**24
"""Larger tables are int8 with -1 for a missing call; smaller ones are floats with NaN."""

_REMEDY = "Keep fewer variants, for example with PLINK's --maf and --indep-pairwise."


@library_at_work()
def read_vcf(source: TableFile) -> AnnData:
    """ALT allele counts at the sites with at most one ALT allele."""
    cyvcf2 = optional_import("cyvcf2", extra="genotypes", purpose="Reading VCF files")
    # An absolute path, since htslib takes some relative ones for addresses.
    reader = cyvcf2.VCF(str(source.path.resolve()), gts012=True, strict_gt=True)
    samples, calls, sites, skipped, failed = reader.samples, bytearray(), [], [], []
    try:
        if not samples:
            raise InputError("The VCF lists sites but no samples.", "Use the file with genotypes.")
        for site in reader:
            if len(site.ALT) > 1:
                skipped.append(f"{site.CHROM}:{site.POS}")
                continue
            if site.FILTER:
                failed.append(f"{site.CHROM}:{site.POS}")
            check_size("The genotypes", len(calls) + len(samples), _REMEDY)
            calls += _alt_counts(site).tobytes()
            sites.append((site.ID or ".", site.CHROM, site.POS, site.REF, "".join(site.ALT) or "."))
    finally:
        reader.close()
    if skipped:
        warn(f"Skipped {counted(len(skipped), 'multi-allelic site')}: {listing(skipped)}.")
    if failed:
        warn(
            f"Kept {counted(len(failed), 'site')} marked as failing a filter: {listing(failed)}.",
            "To leave them out, run bcftools view -f PASS first.",
        )
    if not sites:
        raise InputError(
            "The VCF has no biallelic sites.", "Split the others with bcftools norm -m-."
        )
    values = np.frombuffer(calls, np.int8).reshape(len(sites), len(samples)).T
    var = pd.DataFrame(sites, columns=["id", "chrom", "pos", "other_allele", "counted_allele"])
    return _genotypes(values, pd.DataFrame(index=samples), var)


@library_at_work()
def read_plink(source: TableFile) -> AnnData:
    """A1 allele counts, from a `.bed` file with its `.bim` and `.fam` beside it."""
    bed_reader = optional_import("bed_reader", extra="genotypes", purpose="Reading PLINK files")
    bed, bim, fam = (source.path.with_suffix(suffix) for suffix in (".bed", ".bim", ".fam"))
    if absent := [path.name for path in (bed, bim, fam) if not path.is_file()]:
        raise InputError("PLINK data are three files.", f"Put {listing(absent)} beside this one.")
    with bed_reader.open_bed(bed, count_A1=True) as reader:
        n_samples, n_sites = reader.shape
        check_size("The genotypes", n_samples * n_sites, _REMEDY)
        if bed.stat().st_size != 3 + (n_samples + 3) // 4 * n_sites:
            raise InputError("The .bed file is truncated, or belongs to another .bim or .fam.")
        values = reader.read(dtype="int8")
        np.maximum(values, np.full((n_samples, 1), -1, np.int8), out=values)  # a scalar is slower
        names = {"id": "sid", "chrom": "chromosome", "pos": "bp_position"}
        names |= {"other_allele": "allele_2", "counted_allele": "allele_1"}
        var = pd.DataFrame({ours: getattr(reader, theirs) for ours, theirs in names.items()})
        people = pd.Index(reader.iid)
        if not people.is_unique:  # PLINK's own way of writing the two ids as one
            people = pd.Index(reader.fid) + "_" + people
        obs = pd.DataFrame({"family": reader.fid}, index=people)
        obs["sex"] = pd.Series(reader.sex, obs.index).map({1: "male", 2: "female"})
        phenotype = pd.to_numeric(pd.Series(reader.pheno, obs.index), errors="coerce")
        is_case_control = phenotype.dropna().isin([-9, 0, 1, 2]).all()
        obs["phenotype"] = phenotype.mask(phenotype.isin([-9, 0] if is_case_control else [-9]))
    return _genotypes(values, obs.dropna(axis=1, how="all"), var)


def _alt_counts(site: Any) -> Array:
    """Copies of ALT, or -1. Counted from the alleles, so that any ploidy is right."""
    if "GT" not in site.FORMAT:
        raise InputError(
            f"Site {site.CHROM}:{site.POS} has no GT calls.", "Use a VCF with genotypes."
        )
    # -1 is missing and -2 pads a lower ploidy; the last column is the phase.
    copies = site.genotype.array()[:, :-1].T.astype(np.int8, order="C")
    counts = (copies == 1).view(np.int8).sum(axis=0, dtype=np.int8)
    if copies.min() < 0:
        counts[(copies == -1).any(axis=0)] = -1
    return counts


def _genotypes(values: Array, obs: pd.DataFrame, var: pd.DataFrame) -> AnnData:
    ids = var.pop("id").astype(object)
    if (unnamed := (ids == ".") | ids.duplicated(keep=False)).any():
        ids[unnamed] = [":".join(map(str, site)) for site in var[unnamed].to_numpy(object)]
    compact = values.size > COMPACT_CELLS
    values = values if compact else np.where(values < 0, np.nan, values)
    adata = new_table(values, obs, var.set_axis(ids), units="genotypes")
    set_notes(adata, missing_value=-1 if compact else None)
    return adata
