"""A run as a whole: its settings, its state folder, and how it starts, resumes and ends."""
