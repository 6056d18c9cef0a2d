"""Dialogs, domains and tables."""
