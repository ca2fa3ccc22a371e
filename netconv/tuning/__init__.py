"""Teaches a net the moves of some games."""
