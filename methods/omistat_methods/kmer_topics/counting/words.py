"""Words (k-mers) as integer codes: two bits a base, so that code order is alphabetical."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from omistat_containers.errors import InputError
from omistat_containers.messages import Function
from omistat_methods.common.kernels import kernel

Codes: TypeAlias = NDArray[np.uint64]
Letters: TypeAlias = NDArray[np.uint8]

LONGEST_WORD = 31
NO_WORD = np.uint64(2**64 - 1)
"""Stands for a window that holds a letter other than A, C, G or T."""

ALPHABET = np.frombuffer(b"ACGT", np.uint8)
BASE_CODES = np.full(256, 4, np.uint8)
"""By ASCII code: 0 to 3 for A, C, G and T in either case, otherwise 4."""
BASE_CODES[np.frombuffer(b"ACGTacgt", np.uint8)] = [0, 1, 2, 3, 0, 1, 2, 3]

_NAMES_AT_ONCE = 4096
_NEWLINE = ord("\n")  # inside a kernel, `ord` would compile numba's strings
_QUADS = ALPHABET[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3].ravel()


def encode_words(names: Iterable[str]) -> Codes:
    """The codes of words of one length. Anything else raises an InputError."""
    words = names.tolist() if hasattr(names, "tolist") else list(names)
    if not words:
        return np.empty(0, np.uint64)
    k = len(words[0])
    letters = as_letters("\n".join(words) + "\n")
    if 1 <= k <= LONGEST_WORD and len(letters) == len(words) * (k + 1):
        codes = np.empty(len(words), np.uint64)
        if _pack(letters, k, codes):
            return codes
    raise InputError(
        f"The feature names are not k-mers: they must be words of one length, 1 to {LONGEST_WORD}, "
        "in A, C, G and T.",
        ("Make the table with ", Function("io.count_kmers"), "."),
    )


def decode_words(codes: Codes, k: int) -> NDArray[np.object_]:
    """The words of codes, as an array of Python strings."""
    codes = np.ascontiguousarray(codes, np.uint64)
    names = np.empty(len(codes), object)
    # Splitting a text is the quickest way to make many strings; short texts stay in cache.
    text = np.empty(min(len(codes), _NAMES_AT_ONCE) * (k + 1) + 4, np.uint8)
    for start in range(0, len(codes), _NAMES_AT_ONCE):
        part = codes[start : start + _NAMES_AT_ONCE]
        _spell(part, int(k), text)
        words = str(text[: len(part) * (k + 1) - 1].data, "ascii").split("\n")
        names[start : start + len(part)] = np.fromiter(words, object, len(part))
    return names


def hash_limit(scaled: int) -> np.uint64:
    """The largest hash that is kept when one word in `scaled` is."""
    return np.uint64((2**64 - 1) // int(scaled))


def word_hashes(codes: Codes) -> Codes:
    """SplitMix64 of each code."""
    return splitmix.py_func(np.asarray(codes, np.uint64))  # type: ignore[attr-defined]


def kept_by_hash(codes: Codes, scaled: int) -> NDArray[np.bool_]:
    """Which words are among the one in `scaled` that subsampling keeps."""
    return word_hashes(codes) <= hash_limit(scaled)


def reverse_complement(codes: Codes, k: int) -> Codes:
    """The codes of the words as the other strand reads them."""
    flipped: Any = (~codes).byteswap()
    for width, mask in ((4, 0x0F0F0F0F0F0F0F0F), (2, 0x3333333333333333)):
        flipped = (flipped >> width) & mask | (flipped & mask) << width
    return flipped >> (64 - 2 * int(k))


def as_letters(sequence: str | Letters) -> Letters:
    """A sequence as a writable array of ASCII codes."""
    if isinstance(sequence, np.ndarray):
        return sequence
    return np.frombuffer(bytearray(sequence, "ascii", "replace"), np.uint8)


def window_words(sequence: str | Letters, k: int, canonical: bool) -> Codes:
    """The code of the word at each position of a sequence, or NO_WORD."""
    letters = as_letters(sequence)
    codes = np.empty(max(0, len(letters) - k + 1), np.uint64)
    _roll(letters, int(k), bool(canonical), codes)
    return codes


def distinct_words(codes: Codes) -> Codes:
    """As `np.unique`, which hashes, and on millions of words takes many times longer."""
    codes = np.sort(codes)
    return np.append(codes[:1], codes[1:][codes[1:] != codes[:-1]])


def sequence_words(
    sequence: str | Letters, k: int, canonical: bool = True, scaled: int = 1
) -> tuple[Codes, NDArray[np.int64]]:
    """The distinct kept words of a sequence, ascending, and how often each occurs."""
    codes = window_words(sequence, k, canonical)
    return np.unique(codes[(codes != NO_WORD) & kept_by_hash(codes, scaled)], return_counts=True)


@kernel
def splitmix(code: Any) -> Any:
    """The hash that decides which words subsampling keeps."""
    mixed = code + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def _roll(letters: Letters, k: int, canonical: bool, codes: Codes) -> None:
    mask, top = (1 << 2 * k) - 1, 2 * k - 2
    forward = reverse = run = 0
    for i in range(len(letters)):
        base = int(BASE_CODES[letters[i]])
        run = run + 1 if base < 4 else 0
        forward = (forward << 2 | base & 3) & mask
        reverse = reverse >> 2 | (3 - (base & 3)) << top
        if i >= k - 1:
            word = min(forward, reverse) if canonical else forward
            codes[i - k + 1] = np.uint64(word) if run >= k else NO_WORD


@kernel
def _pack(letters: Letters, k: int, codes: Codes) -> bool:
    for word in range(len(codes)):
        code = 0
        for i in range(word * (k + 1), word * (k + 1) + k):
            base = int(BASE_CODES[letters[i]])
            if base > 3:
                return False
            code = code << 2 | base
        codes[word] = code
    return True


@kernel
def _spell(codes: Codes, k: int, letters: Letters) -> None:
    # Four letters at a time; what runs past a word is overwritten by the next.
    for word in range(len(codes)):
        code = codes[word] << np.uint64(64 - 2 * k)
        for place in range(word * (k + 1), word * (k + 1) + k, 4):
            quad = (code >> np.uint64(56)) * np.uint64(4)
            code <<= np.uint64(8)
            for j in range(4):
                letters[np.uint64(place + j)] = _QUADS[quad + np.uint64(j)]
        letters[word * (k + 1) + k] = _NEWLINE
