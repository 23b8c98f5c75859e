"""Reading what scientific programs write."""
