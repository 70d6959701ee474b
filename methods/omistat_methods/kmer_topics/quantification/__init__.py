"""From reads and reference genomes to the share of each genome.

- `sketches`: each genome's kept words. `references`: those words in classes, genomes in species.
- `matching`: how often a sample's fragments hold each word.
- `depths`: the Poisson fit, as if the references were exact.
- `containment`: the fraction of a reference's words that the sample's strain has.
- `species`: which references of a species are needed, and their corrected depths.
- `intervals`: shares and their limits. `sample_fit` runs these stages for one sample.
"""
