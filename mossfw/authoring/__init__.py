"""Domain folders: reading them, inferring them from data, writing and checking them."""
