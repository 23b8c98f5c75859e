"""Measures one commit's metrics from its rows, and decides the verdict."""
