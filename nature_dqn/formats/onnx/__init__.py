"""ONNX, which we write but do not read."""
