"""The words of the reference genomes: numbered, in classes, and shared among species."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from omistat_containers.arrays import Array, Floats, Ints
from omistat_methods.common.kernels import kernel
from omistat_methods.kmer_topics.counting.extraction import Recipe
from omistat_methods.kmer_topics.counting.words import (
    Codes,
    kept_by_hash,
    reverse_complement,
    word_hashes,
)
from omistat_methods.kmer_topics.quantification.sketches import Sketch

_SHARED_IN_SPECIES = 0.25  # of the smaller genome's words: 94% identity at k = 21
_SHARED_BY_RELATIVES = 0.01  # below this, errors move too few counts to matter
_PROBE_SOURCES, _MOST_PROBE_SOURCES = 1000, 50_000  # the first is multiplied by `scaled`


class WordNumbers:
    """A hash table that numbers words in the order in which they are first added."""

    def __init__(self, most: int) -> None:
        self._slots = np.zeros(2 ** (2 * most).bit_length(), np.int32)
        self._codes = np.empty(most + 1, np.uint64)
        self.size = 0

    def numbers(self, codes: Codes, *, add: bool = False) -> Array:
        """Each word's number, or -1 if it is not in the table."""
        numbers = np.empty(len(codes), np.int32)
        size = _look_up(codes, self._slots, self._codes, self.size, add, numbers)
        if add:
            self.size = size
        return numbers


@dataclass(frozen=True)
class References:
    """Words with the same number of copies in every genome form a class.

    *Probes* are words in no genome that one error makes of a genome's word. They are numbered
    after the genomes' words, and how often they are read measures the error rate.
    """

    recipe: Recipe
    words: WordNumbers
    classes: Ints
    """Of each word."""
    class_sizes: Ints
    copies: Any
    """Sparse genomes × classes: the words of the class in the genome, repeats included."""
    probe_sources: Ints
    species: Ints
    twins: Ints
    """A label shared by genomes whose words are combinations of one another's."""
    near: Any
    """Sparse: of the row genome's words that the column genome lacks, those one error away."""
    near_if_held: Any
    """Sparse genomes × classes: `near` from the class's first genome to each that holds it."""
    first_genomes: Ints
    lengths: Ints
    n_contigs: Ints

    @classmethod
    def of(cls, sketches: Sequence[Sketch], recipe: Recipe) -> Self:
        """Index genomes that all have some words."""
        codes = np.concatenate([sketch.codes for sketch in sketches])
        probes, sources = _probes(codes, recipe)
        words = WordNumbers(len(codes) + len(probes))
        numbers = words.numbers(codes, add=True)
        owners = np.repeat(np.arange(len(sketches)), [len(sketch.codes) for sketch in sketches])
        classes, copies = _classify(numbers, owners, words.size)
        probe_numbers, firsts = np.unique(words.numbers(probes, add=True), return_index=True)
        sizes, held = np.bincount(classes), copies.sign()
        shared = (held.multiply(sizes) @ held.T).tocoo()
        species, near = _species(shared), _one_error_away(shared)
        first_genomes = _first_rows(held)
        cells = held.tocoo()
        cells.data = near[first_genomes[cells.col], cells.row]
        return cls(
            recipe,
            words,
            classes,
            sizes,
            copies,
            numbers[sources[firsts[probe_numbers >= len(classes)]]],
            species,
            _twins(copies, species),
            near,
            cells.tocsr(),
            first_genomes,
            np.array([sketch.length for sketch in sketches]),
            np.array([sketch.n_contigs for sketch in sketches]),
        )

    @property
    def n_words(self) -> Floats:
        """Of each genome, repeats included."""
        return self.copies.sum(axis=1)

    def misread_depths(self, depths: Floats, error_rate: float) -> Floats:
        """By class, the count that a word expects from errors in the words of other genomes."""
        k, scaled = self.recipe.k, self.recipe.scaled
        from_relatives = (self.near @ depths)[self.first_genomes] - depths @ self.near_if_held
        by_chance = 3 * k * scaled * (depths @ self.n_words) * 2 / 4**k
        return error_rate / (3 * (1 - error_rate)) * (np.maximum(from_relatives, 0) + by_chance)


def _classify(numbers: Array, owners: Ints, n_words: int) -> tuple[Ints, Any]:
    """Each word's class, and the sparse copies."""
    n_genomes = owners[-1] + 1
    signatures = np.zeros(n_words, np.uint64)  # a 64-bit hash of the word's copy numbers
    np.add.at(signatures, numbers, word_hashes(np.arange(n_genomes, dtype=np.uint64))[owners])
    classes, distinct = pd.factorize(signatures, size_hint=n_genomes)
    cells = (np.ones(len(numbers)), (owners, classes[numbers]))
    return classes, scipy.sparse.csr_array(cells, (n_genomes, len(distinct)))


def _first_rows(matrix: Any) -> Ints:
    by_column = matrix.tocsc()
    return by_column.indices[by_column.indptr[:-1]]


def _species(shared: Any) -> Ints:
    sizes = shared.diagonal()
    links = shared.copy()
    links.data = links.data >= _SHARED_IN_SPECIES * np.minimum(sizes[links.row], sizes[links.col])
    links.eliminate_zeros()
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1]


def _one_error_away(shared: Any) -> Any:
    """If differences fall at random, a word has none with chance c, and one with -c log c."""
    c = shared.data / shared.diagonal()[shared.row]
    kept = (c >= _SHARED_BY_RELATIVES) & (c < 1)
    fraction = -c[kept] * np.log(c[kept]) / (1 - c[kept])
    return scipy.sparse.csr_array((fraction, (shared.row[kept], shared.col[kept])), shared.shape)


def _twins(copies: Any, species: Ints) -> Ints:
    labels, all_products = np.arange(len(species)), copies @ copies.T
    for one in np.flatnonzero(np.bincount(species) > 1):
        members = np.flatnonzero(species == one)
        products = all_products[members][:, members].toarray()
        norms = np.sqrt(np.diag(products))
        values, vectors = np.linalg.eigh(products / np.outer(norms, norms))
        null = vectors[:, values < 1e-12 * values[-1]]
        if null.size:
            groups = scipy.sparse.csgraph.connected_components(np.abs(null @ null.T) > 1e-7)[1]
            labels[members] = members[groups]
    return labels


def _probes(codes: Codes, recipe: Recipe) -> tuple[Codes, Ints]:
    """The kept words that are one base from some of `codes`, and the places of those."""
    wanted = min(_PROBE_SOURCES * recipe.scaled, _MOST_PROBE_SOURCES)
    sources = np.arange(0, len(codes), 1 + len(codes) // wanted)
    forward, reverse = codes[sources], reverse_complement(codes[sources], recipe.k)
    probes, places = [], []
    for site in range(recipe.k):
        for change in (1, 2, 3):
            opposite = change << 2 * (recipe.k - 1 - site)
            changed = np.minimum(forward ^ change << 2 * site, reverse ^ opposite)
            kept = np.flatnonzero(kept_by_hash(changed, recipe.scaled))
            probes.append(changed[kept])
            places.append(sources[kept])
    return np.concatenate(probes), np.concatenate(places)


@kernel
def _look_up(codes: Codes, slots: Array, known: Codes, size: int, add: bool, numbers: Array) -> int:
    """Slots hold a word's number plus one, which is also its place in `known`."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(codes)):
        slot = codes[i] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32) & mask
        while slots[slot] and known[np.uint64(slots[slot])] != codes[i]:
            slot = (slot + np.uint64(1)) & mask
        if add and not slots[slot]:
            size += 1
            slots[slot], known[size] = size, codes[i]
        numbers[i] = slots[slot] - 1
    return size
