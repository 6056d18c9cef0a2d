"""The kinds of answer that a linked message can get, one to a file."""
