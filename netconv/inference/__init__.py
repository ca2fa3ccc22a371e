"""Runs a net or a model on positions. Every command that plays or scores goes through `Model`."""
