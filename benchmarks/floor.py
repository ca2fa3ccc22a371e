"""The least that any converter to fp32 must do: inflate the net, and write twice as many bytes.

Usage: python benchmarks/floor.py NET OUTPUT
"""

import sys
from pathlib import Path

from isal import igzip

with igzip.open(sys.argv[1]) as net, Path(sys.argv[2]).open("wb") as output:
    while piece := net.read(2**22):
        output.writelines([piece, piece])
