"""`python -m catoptics`: the same as the `catoptics` command."""

from catoptics.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
