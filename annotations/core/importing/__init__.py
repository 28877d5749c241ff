"""Reading users' files into records: `files` opens them, and each kind has its own readers."""
