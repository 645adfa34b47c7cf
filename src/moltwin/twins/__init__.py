"""One patient's measurements over time, and what the models say of them."""
