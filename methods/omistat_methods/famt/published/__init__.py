"""What only the authors' procedure needs."""
