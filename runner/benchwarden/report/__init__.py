"""Reports of a result: plain text, Markdown, JUnit, an HTML page and a static site."""
