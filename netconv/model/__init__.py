"""What a net is and what it computes, free of any file format or framework."""
