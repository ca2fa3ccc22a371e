"""The `fen` interface: a model that reads a game's FENs and its legal moves as text.

It has no loops and no branches. Look-up tables give each byte its meaning, and running sums its place.
Bad text is computed like any other, so every index must stay in range whatever the bytes are.

A node takes a microsecond or two however little it does, and Maia takes a thousand. So tables do as much of
the work as they can, and only the FENs that the net depends on become boards.
"""
