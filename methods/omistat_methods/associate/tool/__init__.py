"""The public function, and its way from a container to arrays and back."""
