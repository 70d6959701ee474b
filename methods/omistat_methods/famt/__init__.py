"""FAMT: multiple testing under hidden factors. Data pass through the modules in this order.

tool/famt.py, options.py    the public call, and its options
tool/question.py            metadata -> the linear model, within or between subjects
tool/inputs.py              matrix -> the features worth a fit, on their scale
model/                      the linear model: blocks, weights, fits, moderation and F tests
factors/                    the factors: spectrum, values along the tested variable, removal
testing/                    the default: raw and adjusted tests, diagnostics, the choice of one
published/                  the authors' EM fit, criterion and test
tool/analysis.py            runs one of the two; tool/cohorts.py does so by cohort
tool/storing.py             result -> the variables declared in tool/variables.py
results/, plots/            tables, words and pictures of a stored run
tool/remove_factors.py      a stored run's factors, removed from new samples
method.py, simulate.py      the declaration, and example data
"""
