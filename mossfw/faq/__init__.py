"""Answers from a table of questions and answers: word for word, or not at all."""
