"""Answers for people and programs: JSON, words and the evidence page."""
