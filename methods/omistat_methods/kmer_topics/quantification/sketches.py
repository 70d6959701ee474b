"""The kept words of each reference genome. Few genomes are in memory at a time."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from omistat_containers.errors import check_size
from omistat_methods.common.tasks import Runner
from omistat_methods.kmer_topics.counting.extraction import Recipe, batch_words
from omistat_methods.kmer_topics.counting.genome_files import GenomeParts, read_contigs
from omistat_methods.kmer_topics.counting.sequence_files import read_batches
from omistat_methods.kmer_topics.counting.tally import REMEDY, next_scaled
from omistat_methods.kmer_topics.counting.words import Codes, as_letters

_COARSEST = 200  # leaves a word or so in each pair of reads, so that few reads go unused
_WORDS_WANTED, _FEWEST_WORDS_A_GENOME = 250_000, 200
_BYTES_A_WORD = 80  # at the peak of building the index


@dataclass(frozen=True)
class Sketch:
    """A genome's kept words, with repeats."""

    name: str
    codes: Codes
    length: int
    n_contigs: int


def sketch_genomes(
    genomes: Callable[[], Iterator[GenomeParts]], k: int, scaled: int | None, runner: Runner
) -> tuple[list[Sketch], Recipe]:
    """Sketch at `scaled`, or else at a value that suits the genomes' lengths."""
    rest, first, lengths = genomes(), [], []
    for name, parts in rest:
        first.append((name, contigs := read_contigs(parts)))
        lengths.append(sum(map(len, contigs)))
        if sum(lengths) >= _COARSEST * _WORDS_WANTED:
            break
    recipe = Recipe(k, True, scaled or _suitable_scaled(lengths))
    sketches = _sketch_all(itertools.chain(first, rest), recipe, runner)
    lengths = [sketch.length for sketch in sketches]
    if scaled is None and (finer := _suitable_scaled(lengths)) < recipe.scaled:
        _check_room(sum(lengths) / finer)  # a short genome came late
        recipe = Recipe(k, True, finer)
        sketches = _sketch_all(genomes(), recipe, runner)
    return sketches, recipe


def _suitable_scaled(lengths: Sequence[int]) -> int:
    highest = min(_COARSEST, sum(lengths) / _WORDS_WANTED, min(lengths) / _FEWEST_WORDS_A_GENOME)
    scaled = 1
    while next_scaled(scaled) <= highest:
        scaled = next_scaled(scaled)
    return scaled


def _sketch_all(genomes: Iterable[GenomeParts], recipe: Recipe, runner: Runner) -> list[Sketch]:
    sketches, n_words = [], 0
    for sketch in runner.stream(_sketch, genomes, recipe, label="Genomes"):
        sketches.append(sketch)
        _check_room(n_words := n_words + len(sketch.codes))
    return sketches


def _sketch(genome: GenomeParts, recipe: Recipe) -> Sketch:
    name, parts = genome
    contigs = read_contigs(parts)
    letters = as_letters("N".join(contigs))
    codes = np.empty(len(letters) + 1, np.uint64)
    size = batch_words(next(read_batches(letters[None])), recipe, recipe.scaled, codes)[-1]
    return Sketch(name, codes[:size].copy(), sum(map(len, contigs)), len(contigs))


def _check_room(n_words: float) -> None:
    check_size("The genomes' k-mers", _BYTES_A_WORD * n_words, REMEDY, "Use fewer genomes.")
