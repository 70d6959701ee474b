"""The commands, with their help."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from omistat import io, tl
from omistat.cli import demo, reads, serving, tables
from omistat.cli.running import Options


@dataclass(frozen=True)
class Command:
    """One word after `omistat`."""

    summary: str
    usage: str
    examples: list[str]
    configure: Callable[[argparse.ArgumentParser], object]
    run: Callable[[Options], None]


COMMANDS = {
    "demo": Command(
        "Run all five methods on simulated data and write one report.",
        "[options]",
        ["", "--out try-omistat"],
        demo.configure,
        demo.run,
    ),
    "caft": Command(
        "Find differentially abundant taxa in read counts.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "table.qza --metadata meta.tsv --test smoker --adjust sex --out res",
            "table.biom --metadata meta.tsv --taxonomy taxa.tsv --rank genus \\\n"
            "      --contrast diet vegan mixed --out res",
        ],
        partial(tables.configure, tl.caft),
        partial(tables.run, tl.caft),
    ),
    "survbal": Command(
        "Find the balance of taxa most associated with a time to event, and test it.",
        "TABLE --metadata FILE --time NAME --event NAME --out DIR [options]",
        [
            "counts.csv --metadata meta.csv --time days --event died --out res",
            "counts.csv --metadata meta.csv --time days --event status \\\n"
            "      --event-value Dead --adjust age --model weibull --out res",
        ],
        partial(tables.configure, tl.survbal),
        partial(tables.run, tl.survbal),
    ),
    "famt": Command(
        "Test expression against a variable, allowing for hidden factors.",
        "TABLE --metadata FILE --test NAME --out DIR [options]",
        [
            "expression.csv --metadata meta.csv --test fatness --adjust dam --out res",
            "counts.txt --metadata meta.csv --transform log-cpm --test group --out res",
        ],
        tables.configure_famt,
        tables.run_famt,
    ),
    "ascend": Command(
        "Find which features are causal ancestors of which.",
        "{BACKGROUND_TABLE FOREGROUND_TABLE | TABLE} --out DIR [options]",
        [
            "genotypes.vcf.gz expression.csv --mask-var @genes.txt --out res",
            "study.h5mu --background snps --foreground rna --out res",
        ],
        tables.configure_ascend,
        tables.run_ascend,
    ),
    "kmers": Command(
        "Count the k-mers of reads, into a table of samples by k-mers.",
        "READS... --out DIR [options]",
        ["reads/*.fastq.gz --out counts", "samples.csv --k 31 --scaled 1000 --out counts"],
        partial(reads.configure, io.count_kmers),
        reads.run_kmers,
    ),
    "topics": Command(
        "Find the genomes or sub-communities that samples are mixed from.",
        "INPUT... --out DIR [options]",
        [
            "reads/*.fastq.gz --out res",
            "counts/result.h5ad --out res",
            "table.biom --n-topics 5 --out res",
        ],
        reads.configure_topics,
        reads.run_topics,
    ),
    "quantify": Command(
        "Estimate the shares of known genomes in reads, with intervals.",
        "READS... --genomes FILE... --out DIR [options]",
        ["samples.csv --genomes references.fasta --out res"],
        partial(reads.configure, io.quantify_genomes),
        reads.run_quantify,
    ),
    "app": Command(
        "Open the analyses in a browser, with no code to write.",
        "[options]",
        ["", "--port 8080 --max-upload 1000"],
        serving.configure,
        serving.run,
    ),
}
