"""Observe a workspace, record it as a checkpoint, and compare two checkpoints.

Start at `observe`, which runs `scan` beside `git.probe` and stores the result.
`watch` lets a scan skip folders. `diff` compares two checkpoints, and `integrity` reads their
manifests back. A path is text from the root, with forward slashes, unless it is said to be in the
system's form: `names` converts.
"""
