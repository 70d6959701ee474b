"""k-mer counts from reads, topic models of them, and the shares of known genomes.

In the order that data passes through:

- `method`: the declarations of `tl.topics` and `io.quantify_genomes`.
- `tool`: the public calls, their inputs and the variables that they store.
- `counting`: sequence files to words, and words to a table.
- `quantification`: reads and reference genomes to shares, identities and presence.
- `topics`: a table to topics and their shares.
- `binning`: genome topics and reads to each genome's reads.
- `results`, `plots`: stored runs as tables, words and figures.
- `simulate`, on `simulation`: genomes, communities and reads with a known truth.
- `expectation`: the counts that reads of known genomes are expected to give.
"""
