"""A second copy of captures' metadata on GitHub, sent through a durable outbox."""
