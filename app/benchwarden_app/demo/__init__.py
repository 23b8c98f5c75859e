"""`benchwarden-app demo`: the real App, with a git repository and a process in GitHub's place."""
