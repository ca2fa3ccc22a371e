"""Runs a model on positions, and proves it against its net."""
