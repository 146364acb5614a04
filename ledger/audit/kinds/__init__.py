"""One module for each type of claim, with its judge."""
