"""Prints each figure beside its target, and keeps it for the plot."""

import statistics
from typing import NamedTuple


class Figure(NamedTuple):
    label: str
    value: float
    limit: float
    unit: str
    at_least: bool

    @property
    def share(self):
        """How much of its allowance the figure uses. Above 1, the target is missed."""
        return self.limit / self.value if self.at_least else self.value / self.limit


MEASURED = []


def target(label, value, limit, unit="×", *, at_least=False):
    """Print one line, and return whether the target is met."""
    MEASURED.append(figure := Figure(label, value, limit, unit, at_least))
    bound, verdict = "least" if at_least else "most", "met" if figure.share <= 1 else "MISSED"
    print(f"  {label}: {value:.2f}{unit}; at {bound} {limit}{unit}: {verdict}")
    return figure.share <= 1


def out_of_reach(label, value, limit):
    """A target that fails no run. docs/performance.md says why it cannot be met."""
    target(f"{label} (not enforced)", value, limit)


def spread(samples):
    low, median, high = statistics.quantiles(samples, n=4)
    return f"{median:.1f} ({low:.1f} to {high:.1f})"
