"""Scores for predictions. NumPy only."""
