"""Domains, dialogs and the values of a state."""
