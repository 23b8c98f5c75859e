"""The checks of the four levels: inspect, surface, shallow and deep."""
