"""A backup is a zip file: `manifest.json`, and for each table its rows as JSON Lines.

It holds the tables as one state of the migrations defines them, and names that state. Any later
version can therefore build those tables, fill them and migrate on, in either kind of database.
"""
