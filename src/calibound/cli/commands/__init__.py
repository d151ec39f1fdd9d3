"""One module for each `calibound COMMAND`."""
