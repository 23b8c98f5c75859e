"""The code that runs samples, on this machine and in cluster jobs.

This folder is copied whole to where the nodes see it. So it may import only itself, the few
files that `worker_files` lists, and the standard library of Python 3.9.
"""
