"""Finding nuclei with a star-convex network."""
