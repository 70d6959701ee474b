"""What a table's feature names say about how its k-mers were counted."""

from dataclasses import dataclass

import pandas as pd

from omistat_containers.errors import InputError
from omistat_methods.kmer_topics.counting.words import encode_words, reverse_complement, word_hashes

_SHORTEST_GENOME_WORD = 10
_MOST_OCCUPIED = 0.25


@dataclass(frozen=True)
class Vocabulary:
    """The settings of `count_kmers`."""

    k: int
    canonical: bool
    scaled: int

    def __str__(self) -> str:
        return f"{'canonical' if self.canonical else 'stranded'} {self.k}-mers"

    def tells_genomes_apart(self, n_words: int) -> bool:
        """Whether so few of the possible words occur that genomes rarely share one by chance."""
        possible = 4**self.k / (2 if self.canonical else 1) / self.scaled
        return self.k >= _SHORTEST_GENOME_WORD and n_words <= _MOST_OCCUPIED * possible


def vocabulary_of(names: pd.Index, canonical: object, scaled: object) -> Vocabulary | None:
    """The settings, worked out from the words where they are None; None for other features."""
    noted = canonical is not None and scaled is not None
    try:
        codes = encode_words(names[:100] if noted else names)
    except InputError:
        return None
    k = len(names[0])
    if not noted:
        canonical = (codes <= reverse_complement(codes, k)).all()
        scaled = (2**64 - 1) // max(1, int(word_hashes(codes).max()))
    return Vocabulary(k, bool(canonical), int(scaled))  # type: ignore[call-overload]
