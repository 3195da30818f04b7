"""Speed and memory, each beside its baseline. docs/speed.md has the figures and the method."""
