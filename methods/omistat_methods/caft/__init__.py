"""CAFT: differential abundance against the typical taxon, with zeros as censored values.

In the order that data passes through:

- `tool/`: the public calls. `options` and `inputs` check and read; `comparisons` plans the
  default's tests and `default` runs them; `published` runs the authors'; `variables` are stored.
- `detection/`: the default test. Its table comes from `preprocessing.composition`.
- `gehan/`: the authors' rank regression, for `mode="published"` alone.
- `results/`, `plots/`: tables, sentences and a plot. `simulate`: example data.
- `method`: the declaration for the command line, the report and the app.
"""
