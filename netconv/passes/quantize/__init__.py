"""Stores a net's weights in fewer bits, guided by what the net does on real positions."""
