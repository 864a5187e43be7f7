"""The public functions, which turn their arguments into calls."""
