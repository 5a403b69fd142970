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
        self._seen, self._removed = dict.fromkeys(FILTERS, 0), dict.fromkeys(FILTERS, 0)

    def passes(self, name: str, is_kept: bool) -> bool:
        """Count one verdict of a filter, and return it."""
        self.add(name, 1, 0 if is_kept else 1)
        return is_kept

    def add(self, name: str, seen: int, removed: int) -> None:
        self._seen[name] += seen
        self._removed[name] += removed

    def rows(self) -> dict[str, FilterCount]:
        return {
            name: FilterCount(unit=unit, seen=self._seen[name], removed=self._removed[name])
            for name, unit in FILTERS.items()
            if self._seen[name]
        }
