"""Safe output: a file appears whole or not at all, and never takes the place of work that would be lost."""
