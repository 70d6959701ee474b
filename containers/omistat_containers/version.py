"""The version of the distribution, which every stored run records."""

__version__ = "0.2.0"
