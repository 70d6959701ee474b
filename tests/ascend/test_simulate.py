"""The simulator's statistics."""

import numpy as np
import pytest

import omistat as om


def test_parents_explain_r2_with_the_stated_weights():
    sim = om.sim.two_tier(20_000, 10, 12, r2=0.7, sparsity=0.7, p_cross=0.3, effect=1.5)
    z, genes = sim["background"].X, sim["foreground"]
    np.testing.assert_allclose(z.std(axis=0, ddof=1), 1)
    standardised = genes.X / genes.X.std(axis=0)
    for child, values in enumerate(genes.X.T):
        causes = z[:, genes.varm["true_background"][child].indices]
        parents = standardised[:, genes.varp["true_adjacency"][:, child]]
        if design := [*causes.T, *parents.T]:
            weights, (residual,), *_ = np.linalg.lstsq(np.transpose(design), values)
            expected = [1] * causes.shape[1] + [1.5] * parents.shape[1]
            np.testing.assert_allclose(abs(weights), expected, atol=0.15)
            assert 1 - residual / np.sum(values**2) == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize(("sparsity", "share"), [(1, 0.01), (0.9, 0.1), (0, 0.4)])
def test_edge_frequencies(sparsity, share):
    genes = om.sim.two_tier(10, 100, 300, sparsity=sparsity)["foreground"]
    assert genes.varp["true_adjacency"].sum() / (300 * 299 / 2) == pytest.approx(share, rel=0.15)
    assert genes.varm["true_background"].mean() == pytest.approx(0.05, rel=0.1)


def test_nonlinear_parents_explain_less_linearly():
    def explained(linear):
        sim = om.sim.two_tier(3000, 10, 10, r2=0.9, p_cross=0.4, effect=0, linear=linear)
        x, design = sim["foreground"].X, np.column_stack([np.ones(3000), sim["background"].X])
        return np.median(1 - np.linalg.lstsq(design, x)[1] / (3000 * x.var(axis=0)))

    assert explained(0) < 0.7 < 0.88 < explained(1)


def test_genotypes_are_linked_in_blocks():
    snps = om.sim.two_tier(2000, 2005, 2, genotypes=True, n_hidden=0)["background"].X
    assert snps.dtype == np.int8 and set(np.unique(snps)) == {0, 1, 2}
    neighbours = np.corrcoef(snps[:, :200].T).diagonal(1)
    assert np.median(neighbours) > 0.5 and abs(neighbours[9::10]).max() < 0.1


def test_seeds_and_hidden_features():
    first, second = (om.sim.two_tier(n_hidden=hidden, rng=3) for hidden in (0, 20))
    np.testing.assert_array_equal(first["foreground"].X, second["foreground"].X)
    assert second["background"].n_vars == 30
    with pytest.raises(om.InputError, match="limit"):
        om.sim.two_tier(10**9)
