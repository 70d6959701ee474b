"""The declaration of the topic models."""

from omistat_containers.runs import Run
from omistat_methods.common import method as m
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Contents, Example, Field, Form, Method, Plot
from omistat_methods.kmer_topics import plots
from omistat_methods.kmer_topics.results import topics_df, topics_wording
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.tool.topics import topics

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
    if run[v.MODEL] != v.TopicModel.GENOMES:  # a genome's thousands of k-mers are all alike
        shown.append(Plot(plots.topics_words, "The features that set each topic apart."))
    legend = "A row per sample, with each topic's share of its reads."
    return Contents(run.call(topics_df), legend, shown)


TOPICS = Method(
    name="topics",
    function=topics,
    title="Topic model",
    citation="Blei, Ng and Jordan (2003). Latent Dirichlet allocation. JMLR 3:993. Arora et al. "
    "(2013). A practical algorithm for topic modeling with provable guarantees. ICML. "
    "Dinnage (2014). github.com/rdinnager/LDA-metagenomics.",
    findings=topics_wording.findings,
    procedure=topics_wording.procedure,
    contents=_topics,
    command=Command(
        "Find the genomes or sub-communities that samples are mixed from.",
        "INPUT... --out DIR [options]",
        [
            "reads/*.fastq.gz --out res",
            "reads --out res --bins",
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
