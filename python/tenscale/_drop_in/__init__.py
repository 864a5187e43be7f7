"""What the stand-ins for the frameworks' own functions share."""
