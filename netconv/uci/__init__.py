"""`netconv uci`: a chess engine that plays a net's own moves, without a search."""
