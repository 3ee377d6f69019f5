"""Types and interval arithmetic. NumPy only."""
