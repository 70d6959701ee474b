"""SurvBal, taxa for survival outcomes, and the MiRKAT-S community test.

tool/       the public functions; container -> patients and taxa -> stages -> stored variables
hazards/    survival models: risk sets, likelihoods, Newton's method, curves and the C-index
signature/  omistat's own: the test of any association, each taxon's confidence, the risk score
balance/    the authors' forward search, exactly as published, and its resampling
mirkat      MiRKAT-S, on the kernels of `community`
results/    stored runs -> models, tables and words
plots/      stored runs -> pictures
simulate    cohorts with a known balance
method      the declarations for the command line, report and app
"""
