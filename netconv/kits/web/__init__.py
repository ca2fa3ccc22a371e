"""Web packages: ONNX models, the TypeScript in `package/` that plays them, and their vectors."""
