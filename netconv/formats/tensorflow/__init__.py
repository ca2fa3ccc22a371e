"""Keras models, SavedModels, and their export to the other formats."""
