"""Invented images: signatures, the documents that bear them, and other pens and scanners."""
