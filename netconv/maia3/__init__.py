"""Reads the PyTorch checkpoints of Maia-3, without PyTorch."""
