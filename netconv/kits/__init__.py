"""Kits: models with a library that plays them. A language's folder has its sources, and a `Language`."""
