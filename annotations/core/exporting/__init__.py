"""Writing gold and labels out: tables, data cards and the changes between releases."""
