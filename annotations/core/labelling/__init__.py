"""What people say about a case, and how that becomes gold."""
