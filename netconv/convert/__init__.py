"""The steps of a conversion, and where its output goes."""
