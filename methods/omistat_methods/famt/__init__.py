"""FAMT: multiple testing under hidden factors."""
