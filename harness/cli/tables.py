"""Plain tables on standard output."""

from collections.abc import Sequence


def print_table(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]], numeric: range = range(0)
) -> None:
    """Print cells exactly as they are, aligned to the right in the `numeric` columns."""
    from tabulate import tabulate

    alignments = ["right" if column in numeric else "left" for column in range(len(headers))]
    print(title, tabulate(rows, headers, disable_numparse=True, colalign=alignments), "", sep="\n")
