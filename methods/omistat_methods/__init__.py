"""The methods, each a self-contained package on the containers."""
