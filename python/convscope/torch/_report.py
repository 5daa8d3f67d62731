"""What `accelerate` and `profile` return."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """One layer on one problem. A time is `None` where nothing was measured."""

    layer: str
    problem: str = ""
    # Ours, with the algorithm that gave it, and the peer's.
    algorithm: str = ""
    time_us: float | None = None
    peer_time_us: float | None = None
    # Why the layer was left alone, if it was.
    reason: str = ""


@dataclass(repr=False)
class Report:
    peer: str
    summary: str = ""
    rows: list[Row] = field(default_factory=list)

    def __repr__(self) -> str:
        def cells(row: Row) -> Sequence[str]:
            times = ("" if time is None else f"{time:.1f}" for time in (row.time_us, row.peer_time_us))
            return row.layer, row.algorithm, *times, row.problem, row.reason

        table = [("layer", "algorithm", "us", f"{self.peer} us", "problem", "left out because"), *map(cells, self.rows)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = (
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in table
        )
        return "\n".join([*lines, self.summary])
