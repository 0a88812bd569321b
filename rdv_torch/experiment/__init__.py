"""Running experiments and presenting them: Lightning, TensorBoard, result files and reports."""
