"""A result as HTML, Markdown and JUnit."""
