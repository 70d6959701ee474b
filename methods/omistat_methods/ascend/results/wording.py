"""An ASCEND run in words."""

import numpy as np

from omistat_containers.errors import counted, listing
from omistat_containers.messages import Argument, Sentence
from omistat_containers.runs import Run
from omistat_containers.selection import as_columns
from omistat_methods.ascend.results.nodes import CLAIMS, RELATIONS, Nodes, Relation
from omistat_methods.ascend.tool import variables as v
from omistat_methods.preprocessing.scale import SCALE_USED, scale_sentence

_STABLE = 0.8
_FEW_CLAIMS = 0.1  # per feature; with fewer, the findings say why
_WORTH_NAMING = 0.005  # a probability that does not round to 0.00


def findings(run: Run) -> list[Sentence]:
    """What a run found."""
    nodes = Nodes.of(run)
    counts = {name: int(np.count_nonzero(nodes.having([name]))) for name in RELATIONS}
    return _weighed(nodes, counts) if nodes.is_weighed else _voted(nodes, counts)


def _weighed(nodes: Nodes, counts: dict[Relation, int]) -> list[Sentence]:
    run, n_claims = nodes.run, counts["ancestor"]
    sentences: list[Sentence] = [
        f"{counted(n_claims, 'causal claim')} among {counted(sum(counts.values()), 'pair')}, at an "
        f"estimated false discovery rate of {run.params['fdr']:g}. Confounded (linked by a hidden "
        f"cause only): {counts['confounded']:,}. Unrelated: {counts['unrelated']:,}. "
        f"Unresolved: {counts['unresolved']:,}.",
        *_most_probable(nodes),
        *_about_claims(nodes),
    ]
    if n_claims < _FEW_CLAIMS * len(nodes.features):
        sentences += _why_few(nodes, counts)
    if run.params["cis_window"] is not None:
        sentences.append(
            f"Features that a cis marker helps to predict: {run[v.N_CIS_FEATURES]:,} of "
            f"{len(run.features):,}."
        )
    if n_local := run[v.N_LOCAL_CLAIMS]:
        sentences.append(
            f"Direct claims between features that share cis markers: {n_local:,}. Doubt these "
            "most, since one variant may act on both."
        )
    if run[SCALE_USED] != "as_is":
        sentences.append(scale_sentence(run[SCALE_USED]))
    if n_claims:
        sentences.append(
            "Claims are hypotheses: the probabilities come from a model, and an unmeasured "
            "feature that closely tracks the source may be the true cause."
        )
    return sentences


def _most_probable(nodes: Nodes) -> list[str]:
    top = nodes.pairs(nodes.strongest(5)).sort_values("probability", ascending=False, kind="stable")
    top = top[top["probability"] >= _WORTH_NAMING]
    if top.empty:
        return ["No pair has a probability of even 0.01."]
    sources, targets = (nodes.labels(top[end].to_numpy()) for end in ("source", "target"))
    notes = np.where(top["relation"] == "ancestor", "", ", not claimed")
    pairs = zip(sources, targets, top["probability"], notes, strict=True)
    return [f"Most probable: {'; '.join(f'{a} → {b} ({p:.2f}{note})' for a, b, p, note in pairs)}."]


def _why_few(nodes: Nodes, counts: dict[Relation, int]) -> list[Sentence]:
    """The reasons that the run itself shows, and then what would help."""
    run, size = nodes.run, len(nodes.features)
    n_anchored = np.count_nonzero(run[v.N_BACKGROUND_PARENTS][nodes.features])
    reasons = []
    if n_blurred := run[v.N_BLURRED_PAIRS]:
        reasons.append(
            f"in {counted(n_blurred, 'pair')} one feature looks like a cause with measurement "
            "error, or like a bystander that only tracks the true cause"
        )
    if counts["confounded"]:
        reasons.append(f"hidden causes explain {counted(counts['confounded'], 'pair')}")
    if n_anchored < size / 2:
        reasons.append(
            f"only {n_anchored:,} of the {size:,} features can be predicted from the background, "
            "and nothing else can show a direction"
        )
    if not reasons:
        reasons.append(
            "most pairs are unrelated, or their evidence is too weak to show a direction"
        )
    sentences: list[Sentence] = [
        f"Why {'so few' if counts['ancestor'] else 'no'} claims: {'; '.join(reasons)}."
    ]
    if run.params["cis_window"] is None:
        sentences.append(
            (
                "With measurement error, only a feature's own (cis) markers tell a cause from a "
                "bystander. If the background holds genetic markers, give the features' ",
                Argument("positions", bare=True),
                " and a ",
                Argument("cis_window", bare=True),
                ".",
            )
        )
    sentences.append(
        (
            "More samples would help, as would known batches or cell composition in ",
            Argument("adjust", bare=True),
            " (but never the foreground's own principal components).",
        )
    )
    return sentences


def _about_claims(nodes: Nodes) -> list[str]:
    run, claims = nodes.run, nodes.having(CLAIMS)
    if not claims.any():
        return []
    below = claims.sum(axis=1)
    top = np.argsort(-below, kind="stable")[: min(3, np.count_nonzero(below))]
    leaders = (f"{name} ({n:,})" for name, n in zip(nodes.labels(top), below[top], strict=True))
    sentences = [f"Most features downstream: {', '.join(leaders)}."]
    if v.STABILITY in run:
        sentences.append(
            f"Claims that recur in at least {_STABLE:.0%} of {run.params['n_boot']:,} "
            f"bootstrap resamples: {(nodes.matrix(v.STABILITY)[claims] >= _STABLE).sum():,}."
        )
    return sentences


def _voted(nodes: Nodes, counts: dict[Relation, int]) -> list[Sentence]:
    run, n_claims = nodes.run, counts["ancestor"] + counts["non-descendant"]
    sentences: list[Sentence] = [
        f"{counted(n_claims, 'causal claim')} among {counted(sum(counts.values()), 'pair')}: "
        f"{counts['ancestor']:,} ancestor and {counts['non-descendant']:,} non-descendant. "
        f"Unrelated: {counts['unrelated']:,}. Unresolved: {counts['unresolved']:,}.",
        *_about_claims(nodes),
        f"The search {'settled' if run[v.CONVERGED] else 'stopped, unsettled,'} after "
        f"{counted(run[v.N_SWEEPS], 'sweep')} and {counted(run[v.N_TESTS], 'test')}, given "
        f"{counted(run[v.N_BACKGROUND], 'background feature')}.",
    ]
    if n_claims:
        sentences.append(
            "Claims are hypotheses: their error rate is not controlled, and unmeasured common "
            "causes or nonlinear effects produce false ones."
        )
    return sentences


def procedure(run: Run) -> str:
    """What a run did."""
    params, weighed = run.params, v.PROBABILITY in run
    covariates = [*as_columns(params["adjust"]), *as_columns(params["formula"])]
    ranked = params["correlation"] == "rank"
    tells_scale = weighed and not (ranked and run[SCALE_USED] == "as_is")
    if weighed:
        method = "omistat's own, unreviewed extension of ASCEND"
    elif params["mode"] == "published":
        method = "ASCEND (published mode)"
    else:
        method = "ASCEND (robust mode of omistat 0.1, with stricter votes than the authors')"
    sentences = [
        f"Ancestral relations among {counted(len(run.features), 'feature')} of "
        f"{params['foreground']!r} were inferred with {method} from "
        f"{counted(len(run.samples), 'sample')}, with "
        f"{counted(run[v.N_BACKGROUND], 'feature')} of {params['background']!r} as background.",
        scale_sentence(run[SCALE_USED], zeros=True) if tells_scale else "",
        "Values were replaced by the normal scores of their ranks." if ranked else "",
        f"Both tiers were adjusted for {listing(covariates, 30)}." if covariates else "",
        f"Background features were prescreened at a false discovery rate of {params['prescreen']}.",
        *(_weighing_steps(run) if weighed else _voting_steps(run)),
        f"Stability was estimated from {counted(params['n_boot'], 'bootstrap resample')}, "
        "with repeated samples counted once."
        if params["n_boot"]
        else "",
    ]
    return " ".join(filter(None, sentences))


def _weighing_steps(run: Run) -> list[str]:
    window = run.params["cis_window"]
    return [
        ""
        if window is None
        else f"Those within {window:,.10g} of a feature were kept regardless, and taken to act on "
        "it directly (cis).",
        "As in ASCEND, each feature's witnesses were selected stepwise from the background and "
        f"from the ancestors found so far, over {counted(run[v.N_SWEEPS], 'round')}.",
        "In place of the authors' tests and votes, each pair was weighed under rival explanations "
        "(no link, hidden causes, a proxy, and plain, confounded or noisily measured causes), "
        "whose frequencies were estimated from all pairs by EM.",
        "Probabilities were multiplied along paths, and ancestry was claimed at a probability "
        f"above 0.5 and a q-value (estimated false discovery rate) of at most "
        f"{run.params['fdr']:g}.",
    ]


def _voting_steps(run: Run) -> list[str]:
    params, is_guarded = run.params, v.N_GUARDED_FEATURES in run
    n_guarded = run[v.N_GUARDED_FEATURES] if is_guarded else 0
    return [
        f"Markov blankets were found by IAMB at level {params['alpha_blanket']}"
        + (", divided by their number." if params["correct_blankets"] else "."),
        f"Partial correlations were tested by Fisher's z at level {params['alpha']}"
        + (", with Benjamini-Hochberg adjustment over pairs" if params["correct_pairs"] else "")
        + f", and a claim needed {counted(params['min_votes'], 'witness', 'witnesses')}.",
        f"As {run[v.N_CONFOUNDED_PAIRS]:,} pairs showed signs of hidden common causes, claims on "
        f"{counted(n_guarded, 'feature')} were made by rule R1 only, with a fall "
        "of at least 3 in the witness's z."
        if n_guarded
        else "",
    ]
