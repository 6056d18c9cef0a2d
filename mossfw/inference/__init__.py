"""Runs the network over a turn, on either back end."""
