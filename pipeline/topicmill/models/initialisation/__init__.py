"""The topics that training starts from."""
