"""The authors' rank regression and score test, which only `mode="published"` uses.

- `times`: counts as censored times. `model`: the design and the hypothesis.
- `solver`, on `cutting_planes` and `sorting`: the exact fit. `centre`: the median over taxa.
- `scores`, `score_test`, `intervals`, `bootstrap`: the inference.
- `analysis`: the passes over the taxa.
"""
