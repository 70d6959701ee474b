"""SurvBal, balances of taxa for survival outcomes, and the MiRKAT-S community test."""
