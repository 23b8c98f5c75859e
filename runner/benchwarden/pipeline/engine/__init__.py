"""The engine does what planners ask for on each commit: builds, scripts and samples."""
