"""Replay, scores and reports."""
