"""A pipeline's versions: listed, compared and restored."""
