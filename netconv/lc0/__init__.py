"""The Lc0 file format: from any published file to the layers of `netconv.model`."""
