"""Relate every feature of one modality to every feature of another.

It builds on CAFT's detection scores and on the scale that FAMT shares, and so lies above them.

tool/inputs             two selections -> what each table is, and its values
screening/adjustment    remove covariates, between or within subjects
screening/correlations  all pairs at once, by matrix products
screening/retests       the slower, exact look at what the screen would report
screening/discoveries   one false discovery rate over all pairs
screening/screen        those steps in order
tool/variables          what a run stores
results, plots          its table, words, heatmap and scatter plot
simulate                taxa and metabolites with known links
"""
