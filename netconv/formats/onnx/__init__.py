"""ONNX files, and nets that wrap them."""
