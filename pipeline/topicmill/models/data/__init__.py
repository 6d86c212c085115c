"""Documents, terms and times, as models read them."""
