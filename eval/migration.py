"""Episode records of format version 1, read as the present one. Their files stay as they are."""

from typing import Any

from tablehand.envs.suites.suite import SUITES


def migrated_record(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 did not look for wrong placements, so it has no verdict under the strict rules."""
    if record["format_version"] > 1:
        return record
    source = "generated" if record.get("suite") in SUITES else "own"
    added = {"source": source, "stored_as": None, "rules": "original", "strict_success": None, "wrong_placement": None}
    return record | added
