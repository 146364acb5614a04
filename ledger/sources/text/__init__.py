"""Turn an artifact's bytes into the text that a reader would see. Nothing here is stored."""
