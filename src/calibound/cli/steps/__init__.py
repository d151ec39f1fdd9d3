"""One module for each `calibound step NAME`, the commands that the workflow's rules run."""
