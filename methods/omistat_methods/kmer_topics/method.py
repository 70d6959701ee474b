"""The declarations of the topic models and of the shares of reference genomes."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.kmer_topics import plots
from omistat_methods.kmer_topics.results import quantify_df, topics_df, wording
from omistat_methods.kmer_topics.tool import quantify_genomes, topics

_COMMUNITY = Call("sim.community", (Call("sim.genomes", (5, 5000)), 24))


def _topics(run: Run, *, group: str | None = None) -> Contents:
    """The mix of each sample.

    Parameters
    ----------
    group
        A metadata column by which the plot groups the samples.
    """
    mixes = "Each sample's mix of topics, similar samples together."
    shown = [
        Plot(plots.topics_structure, mixes, {"group": group}),
        Plot(plots.topics_spectrum, "The evidence for the number of topics."),
    ]
    if run["model"] != "genomes":  # a genome's thousands of k-mers are all alike
        shown.append(Plot(plots.topics_words, "The features that set each topic apart."))
    legend = "A row per sample, with each topic's share of its reads."
    return Contents(run.call(topics_df), legend, shown)


def _shares(run: Run) -> Contents:
    legend = (
        "A row per sample and genome. read_share is among the references, with its 95% interval "
        "from lower to upper; cell_share allows for the genomes' lengths."
    )
    plot = Plot(plots.quantify_shares, "Each genome's share in each sample, with 95% intervals.")
    return Contents(run.call(quantify_df), legend, [plot])


TOPICS = Method(
    name="topics",
    function=topics,
    title="Topic model",
    citation="Blei, Ng and Jordan (2003). Latent Dirichlet allocation. JMLR 3:993. Arora et al. "
    "(2013). A practical algorithm for topic modeling with provable guarantees. ICML. "
    "Dinnage (2014). github.com/rdinnager/LDA-metagenomics.",
    findings=wording.topic_findings,
    procedure=wording.topic_procedure,
    contents=_topics,
    command=Command(
        "Find the genomes or sub-communities that samples are mixed from.",
        "INPUT... --out DIR [options]",
        [
            "reads/*.fastq.gz --out res",
            "counts/result.h5ad --out res",
            "table.biom --n-topics 5 --out res",
        ],
    ),
    form=Form(
        "Which communities or genomes are the samples mixed from? Needs counts.",
        (
            m.MOD,
            Field("n_topics", "Topics (empty: choose from the data)", "number"),
            Field("group", "Group the samples by", "column"),
            m.SEED,
        ),
    ),
    example=Example(
        "k-mers of five genomes",
        Call("io.count_kmers", (Call("sim.reads", (_COMMUNITY, 1000)),)),
        {},
    ),
    takes="table_or_reads",
)

QUANTIFY = Method(
    name="quantify",
    function=quantify_genomes,
    title="Shares of reference genomes",
    citation="Subsampling by hash (FracMinHash): Irber et al. (2022), bioRxiv.",
    findings=wording.quantify_findings,
    procedure=wording.quantify_procedure,
    contents=_shares,
    command=Command(
        "Estimate the shares of known genomes in reads, with intervals.",
        "READS... --genomes FILE... --out DIR [options]",
        ["samples.csv --genomes references.fasta --out res"],
    ),
    takes="reads",
)
