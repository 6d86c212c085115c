"""The training loop that every iterative model shares."""
