"""Running an installation: the embedded server, the database, health and backups."""
