"""The Lc0 file format: from any published file to the records of `netconv.model`."""
