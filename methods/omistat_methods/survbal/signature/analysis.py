"""Fit the signature to all samples, and learn its worth from samples that did not shape it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_methods.common.tasks import Rng, Runner, seeds
from omistat_methods.survbal.hazards.curves import Predictor
from omistat_methods.survbal.hazards.regression import Regression
from omistat_methods.survbal.signature.adjustment import model_for_weights
from omistat_methods.survbal.signature.effect import ScoreEffect, score_effect, standardised
from omistat_methods.survbal.signature.posterior import (
    TaxonConfidence,
    score_weights,
    taxon_confidence,
)

# Each fold also trains the others' scores, which up to doubles the variance of their effect.
_SE_INFLATION = math.sqrt(2)


@dataclass(frozen=True)
class Signature:
    """A weight and a confidence for each taxon, and the samples' scores."""

    weight: Floats
    confidence: TaxonConfidence
    score: Floats
    held_out: Floats
    """Each sample's score by weights fitted without its fold, on the scale of `score`."""
    fold: Ints

    def effect(self, cox: Regression) -> ScoreEffect:
        """Only samples of one fold are compared, as only they share their weights."""
        outcome = cox.outcome
        by_fold = replace(outcome, stratum=outcome.stratum + self.fold * len(outcome.strata))
        per_sd = (self.held_out - self.score.mean()) / (self.score.std() or 1)
        effect = score_effect(replace(cox, outcome=by_fold), per_sd)
        return ScoreEffect(effect.coef, effect.se * _SE_INFLATION)

    def predictor(self, regression: Regression) -> Predictor:
        """The user's model on the held-out scores, which are as noisy as new samples' will be.

        The effect is shrunk as far as it may be chance, since what looks large then is mostly
        noise. A score that looks protective when held out is given none.
        """
        centred = self.held_out - self.held_out.mean()
        theta = regression.fit(centred, regression.null_theta)
        found, share = score_effect(regression, centred), 0.0
        if regression.risk_coefficients(theta)[0] > 0:
            share = 1 - ScoreEffect(found.coef, found.se * _SE_INFLATION).pvalue
        theta = regression.fit_others(centred, share * theta[-1])
        return Predictor.of(regression, self.held_out, theta, _SE_INFLATION)


def fit_signature(
    regression: Regression, cox: Regression, logs: Floats, fold: Ints, rng: Rng, runner: Runner
) -> Signature:
    """Once on all samples, and once without each fold. `cox` is the adjusted `regression`."""
    training = [fold >= 0, *(fold != k for k in range(fold.max() + 1))]
    confidence_seed, *others = seeds(rng, 1 + len(training))
    tasks = list(zip(training, others, strict=True))
    model = model_for_weights(regression, cox)
    weight, *by_fold = runner.map(_weights, tasks, model, logs, label="Signature")
    score, held_out = logs @ weight, np.empty(len(fold))
    for k, fold_weight in enumerate(by_fold):
        held_out[fold == k] = standardised(logs @ fold_weight)[fold == k]
    confidence = taxon_confidence(cox, logs, np.random.default_rng(confidence_seed))
    return Signature(weight, confidence, score, score.mean() + score.std() * held_out, fold)


def _weights(task: tuple[Bools, np.random.SeedSequence], cox: Regression, logs: Floats) -> Floats:
    samples, seed = task
    return score_weights(cox.take(samples), logs[samples], np.random.default_rng(seed))
