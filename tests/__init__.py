import os
from pathlib import Path

# A person's own settings, such as signing or hooks, must not reach the tests' commits.
os.environ["GIT_CONFIG_GLOBAL"] = str(Path(__file__).with_name("gitconfig"))
