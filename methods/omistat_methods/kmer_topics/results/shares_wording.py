"""Runs of `io.quantify_genomes` in words."""

import numpy as np

from omistat_containers.errors import counted, listing
from omistat_containers.runs import Run
from omistat_methods.kmer_topics.tool import share_variables as v


def findings(run: Run) -> list[str]:
    """What a run found."""
    adata = run.adata
    means = adata.to_df().mean().dropna().nlargest(5)
    if not (means > 0).any():
        return ["No reference genome was detected."]
    top = "; ".join(f"{name} ({share:.1%})" for name, share in means[means > 0].items())
    lines = [f"Largest mean read shares: {top}.", *_presence(run)]
    if run[v.AMBIGUOUS].any():
        lines.append(f"Cannot be told apart: {listing(adata.var_names[run[v.AMBIGUOUS]])}.")
    return lines


def _presence(run: Run) -> list[str]:
    layers, genomes = run.adata.layers, counted(run.adata.n_vars, "genome")
    unexplained = f"{np.median(run[v.UNEXPLAINED]):.1%}"
    if run.schema == 1:
        n_found = (np.asarray(layers["lower"]) > 0).any(axis=0).sum()
        return [
            f"{n_found:,} of {genomes} had an interval above zero in a sample.",
            f"In the median sample {np.median(run[v.UNMATCHED]):.1%} of k-mers match no "
            f"reference; {unexplained} beyond what errors explain.",
        ]
    detected = np.asarray(layers["detected"])
    identities = np.asarray(layers["identity"])[detected]
    return [
        f"Detected {detected.any(axis=0).sum():,} of {genomes} in some sample, at a median "
        f"identity of {np.nanmedian(identities):.1%} (lowest {np.nanmin(identities):.1%}).",
        f"In the median sample {unexplained} of k-mers come from no detected genome.",
    ]


def procedure(run: Run) -> str:
    """What a run did."""
    kept = "" if run[v.SCALED] == 1 else f", subsampled by hash to one in {run[v.SCALED]:,},"
    fit = (
        f"Canonical {run.params['k']}-mers{kept} were matched to "
        f"{counted(len(run.features), 'reference genome')}. Depths were estimated by Poisson "
        "maximum likelihood on classes of k-mers with equal copy numbers, allowing for "
        f"substitution errors (median rate {np.median(run[v.ERROR_RATE]):.2g}). "
    )
    if run.schema == 1:
        return fit + (
            "Wilson-type 95% intervals for the shares used a design effect for k-mers that share "
            "a read or a pair."
        )
    return fit + (
        "The fraction of each reference's k-mers in the sample's strain was estimated from a "
        "zero-truncated negative binomial model of their counts and from the other k-mers of the "
        "matching reads; it gave the identity and corrected the depth. A genome was detected if "
        f"its identity was more likely than not to reach {100 * run.params['min_identity']:g}%. "
        "The 95% intervals allow for k-mers that share a fragment, for duplicate fragments and for "
        "the uncertainty of the correction. This procedure is omistat's own and has not been peer "
        "reviewed."
    )
