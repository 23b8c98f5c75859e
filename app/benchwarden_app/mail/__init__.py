"""Mail. Letters are stored first and sent by a thread of their own, which alone waits for SMTP."""
