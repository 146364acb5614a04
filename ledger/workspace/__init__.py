"""Observe a workspace, record it as a checkpoint, and compare two checkpoints."""
