"""Scripted plans, from the goals and the true poses."""
