"""Reading text, JSON, CSV and workbooks as people save them, for tables and dialogs alike."""
