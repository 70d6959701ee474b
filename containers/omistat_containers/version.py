"""The version of the distribution, which every stored run records."""

__version__ = "0.1.0"
