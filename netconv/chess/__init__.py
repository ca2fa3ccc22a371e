"""Positions: how people write them, and how a net reads them."""
