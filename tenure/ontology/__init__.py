"""Types, relations and the shapes of records. No I/O beyond the pack files."""
