"""Posts results to GitHub. `checks` and `rollup` write the text, and do no I/O."""
