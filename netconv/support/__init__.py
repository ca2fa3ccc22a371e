"""What any program could use: progress, late imports and protobuf framing."""
