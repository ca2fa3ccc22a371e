"""Native Lc0 nets, as an output. `netconv.lc0` reads them."""
