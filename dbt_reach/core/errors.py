"""The one exception that users are meant to see."""


class ReachError(Exception):
    """Bad input or an outside failure. The message names the file, the place and the fix; the CLI exits 2."""
