"""A class for each of the core's operators. Axes count from the end, which suits a further batch."""
