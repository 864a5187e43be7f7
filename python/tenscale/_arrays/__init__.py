"""Runs the core on the arrays of any library. Nothing here imports the layers above."""
