import numpy as np
import pytest

from omistat_methods.kmer_topics.counting.extraction import Recipe, batch_words
from omistat_methods.kmer_topics.counting.sequence_files import read_batches
from omistat_methods.kmer_topics.counting.words import NO_WORD, kept_by_hash, window_words


@pytest.mark.parametrize(
    ("k", "canonical", "scaled"), [(1, True, 1), (17, False, 3), (31, True, 1)]
)
def test_records_of_any_length_give_their_rolled_words(k, canonical, scaled, tmp_path):
    rng = np.random.default_rng(k)
    lengths = [*range(70), 1023, 1024, 1025, 5000]
    records = ["".join(rng.choice(list("ACGTacgt" * 30 + "NUq-"), n)) for n in lengths]
    (tmp_path / "a.fa").write_text("".join(f">r\n{record}\n" for record in records))
    batch = next(read_batches(tmp_path / "a.fa"))
    out = np.empty(len(batch.letters) + 1, np.uint64)
    bounds = batch_words(batch, Recipe(k, canonical, scaled), scaled, out)
    for record, words in zip(records, np.split(out, bounds[1:])[:-1], strict=True):
        rolled = window_words(record, k, canonical)
        assert words.tolist() == rolled[(rolled != NO_WORD) & kept_by_hash(rolled, scaled)].tolist()
