"""One reader for any harness's results: find the records, map their fields, and apply that."""
