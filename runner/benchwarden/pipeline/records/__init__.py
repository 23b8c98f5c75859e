"""What a test has on record: its journal as a ledger, and the rows of its samples."""
