"""The default models: an anchor-free detector, trained from times or from tags."""
