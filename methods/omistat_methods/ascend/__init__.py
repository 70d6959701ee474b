"""ASCEND: causal ancestry among foreground features, given a background that comes first.

In the order that data passes through:

- `tool/`: `tl.ascend`, its options, its inputs and positions, and the variables that it stores.
- `screening/`: centred columns, their copies, and the one pass over the background.
- `ancestry.py`: what either mode is given and gives back.
- `weighing/`: the default. `rounds` leads through `pool`, `blankets`, `regression`,
  `explanations`, `mixture`, `evidence` and `paths`.
- `published/`: the authors' sweeps of tests and votes, from `discovery` on.
- `bootstrap.py`: the stability of either mode's claims.
- `results/`, `plots/`: stored runs as tables, words and pictures. `graph.py` orders them.
- `simulate.py`: two tiers with a known graph. `method.py`: the declaration.
"""
