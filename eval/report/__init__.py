"""Comparing finished runs: paired statistics, the causes of losses, and the report."""
