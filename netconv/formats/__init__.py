"""The kinds of model. Each folder writes and loads its own; `registry.py` lists them."""
