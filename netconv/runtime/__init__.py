"""Runs nets in NumPy, and gives every kind of model one way to be run."""
