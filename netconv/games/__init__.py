"""Games and positions, as people write them in files and on the command line."""
