"""`cohort=`: fit each cohort apart, and pool the effects.

cohorts         a selection -> each cohort's samples, features and model
random_effects  effects by cohort -> pooled effects and heterogeneity
variables       what a pooled run stores
run             `write_pooled`, which a method's tool calls
results         the table, findings and methods text
forest          `pl.forest`
"""
