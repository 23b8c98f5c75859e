"""A run as a whole: what was asked for, its folder, and how it begins and ends."""
