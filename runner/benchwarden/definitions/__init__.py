"""benchwarden.yml and test directories, parsed into typed values."""
