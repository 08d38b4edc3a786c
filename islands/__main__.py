"""`python -m islands` is the `islands` command."""

from islands.cli.main import main

main()
