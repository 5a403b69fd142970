"""How much each filter saw, and how much it removed."""

from tablehand.recipe.samples import FilterCount

# In the order in which they apply, with what each one counts.
FILTERS = {
    "weak or unclear label": "objects",
    "extreme camera pose": "views",
    "too small": "sightings",
    "too much hidden": "sightings",
    "overlap control (Algorithm 1)": "video frames",
    "not connected": "image sets",
    "too easy": "image sets",
    "reference not unique": "questions",
    "ambiguous geometry": "questions",
    "unbalanced answer": "questions",
    "cap reached": "questions",
    "trace ended wrongly": "traces",
    "episode lost or unsuited": "episodes",
}


class FilterCounts:
    def __init__(self) -> None:
        self._rows = {name: FilterCount(unit=unit, seen=0, removed=0) for name, unit in FILTERS.items()}

    def passes(self, name: str, is_kept: bool) -> bool:
        self.add(name, 1, not is_kept)
        return is_kept

    def add(self, name: str, seen: int, removed: int) -> None:
        self._rows[name].seen += seen
        self._rows[name].removed += removed

    def rows(self) -> dict[str, FilterCount]:
        return {name: row for name, row in self._rows.items() if row.seen}
