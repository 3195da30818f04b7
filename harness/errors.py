"""The error that users can put right."""


class InputError(Exception):
    """Bad input or usage. The message names the cause and the remedy; the command line exits with status 2."""
