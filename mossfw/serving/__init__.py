"""The HTTP server, its conversation stores and the inspector. It needs the `serve` extra."""
