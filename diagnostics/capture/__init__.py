"""Running a memory system and its baselines over a dataset or probes, and writing traces."""
