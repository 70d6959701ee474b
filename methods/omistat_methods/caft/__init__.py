"""CAFT: differential abundance against the typical taxon, with zeros as censored values.

In the order that data passes through:

- `tool/`: the public calls. `options` and `inputs` check and read, and `running` chooses the mode.
  `comparisons` plans the default's tests, `fitting` runs them and `default` gathers them;
  `published` does the same for the authors' test. `variables` declares what is stored.
- `detection/`: the default test. Its table comes from `preprocessing.composition`.
- `gehan/`: the authors' rank regression, for `mode="published"` alone.
- `results/`, `plots/`: tables, sentences and a plot. `simulate`: example data.
- `method`: the declaration for the command line, the report and the app.
"""
