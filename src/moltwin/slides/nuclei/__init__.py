"""Outlining nuclei with a star-convex network. Only training imports PyTorch."""
