"""One training loop for every network, with its data readers, loader and view synthesis."""
