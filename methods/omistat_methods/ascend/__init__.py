"""The ascend method."""
