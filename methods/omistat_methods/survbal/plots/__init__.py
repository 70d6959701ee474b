"""Pictures of the runs of SurvBal."""
