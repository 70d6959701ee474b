"""Tables and words from the stored runs of SurvBal and MiRKAT-S."""
