"""Adding results to a site, with what git knows about their commits and their project."""
