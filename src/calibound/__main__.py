"""`python -m calibound` is the `calibound` command."""

from calibound.cli import main

main()
