"""Invented studies for a first visit. Each has a folder of content beside this code."""
