"""The cases named runtime-*: what ONNX's own tests lack, with ONNX Runtime's answers."""
