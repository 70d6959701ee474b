"""Runs of `io.quantify_genomes` in words."""

import numpy as np

from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run


def quantify_findings(run: Run) -> list[str]:
    """What a run found."""
    adata = run.adata
    means = adata.to_df().mean().dropna().nlargest(5)
    if means.empty:
        return ["No read matches a reference genome."]
    top = "; ".join(f"{name} ({share:.1%})" for name, share in means.items())
    n_found = int((np.asarray(adata.layers["lower"]) > 0).any(axis=0).sum())
    lines = [
        f"Largest mean read shares: {top}.",
        f"{n_found:,} of {counted(adata.n_vars, 'genome')} had an interval above zero in a sample.",
        f"In the median sample {np.median(run['unmatched_fraction']):.1%} of k-mers match no "
        f"reference; {np.median(run['unexplained_fraction']):.1%} beyond what errors explain.",
    ]
    if run["ambiguous"].any():
        lines.append(f"Cannot be told apart: {listing(adata.var_names[run['ambiguous']])}.")
    return lines


def quantify_procedure(run: Run) -> str:
    """What a run did."""
    kept = "" if run["scaled"] == 1 else f", subsampled by hash to one in {run['scaled']:,},"
    return (
        f"Canonical {run.params['k']}-mers{kept} were matched to "
        f"{counted(len(run.features), 'reference genome')}. Depths were estimated by Poisson "
        "maximum likelihood on classes of k-mers with equal copy numbers, allowing for "
        f"substitution errors (median rate {np.median(run['error_rate']):.2g}). Wilson-type 95% "
        "intervals for the shares used a design effect for k-mers that share a read or a pair."
    )
