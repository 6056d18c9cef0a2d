"""Grids of training runs, as in the paper's tables and figures."""
