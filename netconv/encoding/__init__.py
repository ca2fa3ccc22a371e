"""How a net reads a position, and where it puts each move."""
