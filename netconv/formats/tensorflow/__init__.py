"""Keras models, SavedModels, and the way from them to the other formats."""
