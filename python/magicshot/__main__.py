"""`python -m magicshot` is the `magicshot` command."""

import sys

from magicshot.cli import main

if __name__ == "__main__":
    sys.exit(main())
