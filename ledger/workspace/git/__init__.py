"""Ask git about a workspace without letting it write anything or run anything."""
