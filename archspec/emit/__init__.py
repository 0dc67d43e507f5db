"""Source code for other frameworks, as text."""
