"""Label, prediction and feature files. `labels` has the table of formats."""
