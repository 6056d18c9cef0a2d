"""Hooks, declarations, the registry and the resolver."""
