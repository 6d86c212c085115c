"""A fixed model's topic shares and held-out likelihoods."""
