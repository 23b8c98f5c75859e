"""The backend that runs samples on this machine."""
