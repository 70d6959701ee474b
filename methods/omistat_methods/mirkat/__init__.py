"""MiRKAT: test whether the community as a whole is associated with a variable.

tool/inputs             container -> model and distances (through `community`)
permutation/depth       thin away a trend in sequencing depth
permutation/schemes     which relabellings leave the null hypothesis as it is
permutation/statistics  shares of variance, and their permutation p-values
tool/variables          what a run stores
results, plots          its table, words and plot
"""
