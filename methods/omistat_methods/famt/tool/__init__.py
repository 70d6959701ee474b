"""The public functions: from a container to a stored run."""
