"""What `netconv info` reports."""
