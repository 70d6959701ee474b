"""Survival models on covariates and one score, which the balance and the signature both fit."""
