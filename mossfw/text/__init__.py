"""Tokens, value matching and language data."""
