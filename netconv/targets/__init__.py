"""The kinds of model: how to write each, and how to load it back and run it."""
