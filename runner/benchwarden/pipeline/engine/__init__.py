"""Doing what planners say: builds, scripts and samples, in a lane for each commit."""
