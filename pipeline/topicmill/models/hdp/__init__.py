"""The hierarchical Dirichlet process."""
