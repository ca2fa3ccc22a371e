"""Swift packages: Core ML models, the library in `package/` that plays them, and their vectors."""
