"""How well nets predict the moves that people played, and how many puzzles they solve."""
