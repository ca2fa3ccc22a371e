"""Checks that a model is a right conversion of its net, and plays like it."""
