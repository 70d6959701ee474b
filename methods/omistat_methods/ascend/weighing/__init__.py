"""The default: a probability for each claim, from rival explanations of each pair."""
