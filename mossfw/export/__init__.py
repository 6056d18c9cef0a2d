"""ONNX graphs and the parity check."""
