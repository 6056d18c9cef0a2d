"""Tables, indexed for search."""
