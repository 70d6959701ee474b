"""The declaration of the shares of reference genomes."""

from omistat_containers.runs import Run
from omistat_methods.common.method import Command, Contents, Field, Form, Method, Plot
from omistat_methods.kmer_topics import plots
from omistat_methods.kmer_topics.results import quantify_df, shares_wording
from omistat_methods.kmer_topics.tool.quantify_genomes import quantify_genomes


def _shares(run: Run) -> Contents:
    legend = (
        "A row per sample and genome. read_share is among the detected genomes, with its 95% "
        "interval from lower to upper; cell_share allows for the genomes' lengths; identity is "
        "that of the sample's strain to the reference."
    )
    caption = "Each genome's share in each sample, with 95% intervals. Open points: not detected."
    plot = Plot(plots.quantify_shares, caption)
    return Contents(run.call(quantify_df), legend, [plot])


QUANTIFY = Method(
    name="quantify",
    function=quantify_genomes,
    title="Shares of reference genomes",
    citation="Subsampling by hash (FracMinHash): Irber et al. (2022), bioRxiv.",
    findings=shares_wording.findings,
    procedure=shares_wording.procedure,
    contents=_shares,
    command=Command(
        "Find known genomes in reads, with their identities and shares.",
        "READS... --genomes FILE... --out DIR [options]",
        ["samples.csv --genomes references.fasta --out res"],
    ),
    form=Form(
        "Which known genomes are in the reads, and in what shares?",
        (
            Field("genomes", "Reference genomes (FASTA)", "files", required=True),
            Field("min_identity", "Least identity to a reference", "number"),
            Field("k", "k-mer length", "number", advanced=True),
            Field("end_weights", "Genomes of one sequence are linear", "switch", advanced=True),
        ),
    ),
    takes="reads",
)
