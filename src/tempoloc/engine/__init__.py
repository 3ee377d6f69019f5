"""Training, prediction and extraction."""
