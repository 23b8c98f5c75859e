"""From one commit's rows to its metrics, and from those to a verdict."""
