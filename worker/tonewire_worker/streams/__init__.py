"""The stream of reviews: labels a batch, and counts it once it is committed."""
