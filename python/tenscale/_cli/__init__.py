"""The command line. Nothing here is a Python interface."""
