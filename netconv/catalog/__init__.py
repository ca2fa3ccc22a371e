"""Nets by name or address: which are published, where they are cached, and how they are downloaded."""
