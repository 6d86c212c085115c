"""Follow a source through its editions."""
