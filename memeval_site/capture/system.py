"""The documented name of the adapter protocol. It imports without Django being set up."""

from diagnostics.capture.adapter import Context, MemorySystem, UsualCalls

__all__ = ["Context", "MemorySystem", "UsualCalls"]
