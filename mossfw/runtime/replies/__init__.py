"""From a template to a reply that is true of the table, and back."""
