"""A class for each of the core's operators. Axes count from the end, to suit a further batch."""
