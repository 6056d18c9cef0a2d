"""Bots and conversations. Nothing here imports torch."""
