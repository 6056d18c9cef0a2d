"""The plugins that ship with mossfw. They use the public API only."""
