"""The `tl` functions of SurvBal and MiRKAT-S, with their inputs and stored variables."""
