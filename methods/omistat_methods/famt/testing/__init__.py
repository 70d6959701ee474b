"""The default tests, with and without factors, and the choice between them."""
