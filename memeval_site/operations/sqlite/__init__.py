"""The embedded database. Django looks for a backend's classes in its module `base`."""
