"""The parts of `annotations.recorder`."""
