"""The table that the scoring scripts print."""

from collections import Counter


def print_ratios(rows, ratios):
    """A row for each store's counts, and one for all. `ratios` maps a count to the count that it is a share of."""
    print(" " * 20, *ratios, sep="  ")
    for name, counts in (rows | {"all": sum(rows.values(), Counter())}).items():
        cells = (f"{counts[part] / max(1, counts[whole]):{len(part)}.2f}" for part, whole in ratios.items())
        print(f"{name:20}", *cells, sep="  ")
