"""The systems of the low-pass paper: five host models, each with its filter on or off."""
