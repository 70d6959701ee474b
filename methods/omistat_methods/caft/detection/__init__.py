"""The default test: how easily a taxon is seen, once the typical taxon is equally easy everywhere.

In the order that data passes through:

- `design`: one tested column, with its adjustments and subjects.
- `cells`: blocks of the table's non-zero values, and the samples' sizes.
- `scores`: the four scores. `counts` and `profiles` compute them for either kind of table.
- `typical`: the thinning that leaves the median taxon unrelated to the column.
- `variance`, `tails`: each score's statistic and its p-value.
- `effects`: the fold change.
- `combining`: one p-value from several.
- `column`: all of these in turn. `joint`: several columns together.
"""
