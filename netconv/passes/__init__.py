"""Changes from one `Net` to another, which every format shares."""
