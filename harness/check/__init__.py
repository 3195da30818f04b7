"""The regression gate: stored scores against a committed baseline."""
