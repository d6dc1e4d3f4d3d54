"""The streaming step as ONNX. The engine's features are restated in torch, and a parity test ties the two."""
