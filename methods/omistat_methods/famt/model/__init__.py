"""The linear model that features share, and its fit to each of them."""
