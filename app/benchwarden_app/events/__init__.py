"""From what happened on GitHub to the runs that it asks for."""
