"""Positions, their planes, and the comparison of a model with its net in chess terms."""
