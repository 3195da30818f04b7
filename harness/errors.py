"""The errors that end a command with a message and no traceback of ours."""


class InputError(Exception):
    """Bad input or usage. The message names the cause and the remedy; the command line exits with status 2."""


class TrackerError(Exception):
    """A tracker raised, died or hung. The message holds its traceback; the command line exits with status 1."""
