"""One module for each command; see `magicshot.cli` for what a module must offer."""
