"""One `Ops` for each way to compute or describe a net. No back end touches a file."""
