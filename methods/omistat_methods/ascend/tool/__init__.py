"""`tl.ascend`, from its arguments to the stored run."""
