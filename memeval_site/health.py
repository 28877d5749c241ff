"""Compose files written for version 0.1 import the worker's health check from here."""

from memeval_site.operations.health import require_worker

__all__ = ["require_worker"]
