"""`benchwarden replay`: runs a captured test again, and lists what differs."""
