"""Ink on paper: evening out the light, thresholds, morphology and tracing."""
