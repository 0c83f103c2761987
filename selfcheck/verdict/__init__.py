"""Verdicts and decisions. All of it is pure, so a stored result can be decided again."""
