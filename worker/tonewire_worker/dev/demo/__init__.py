"""The demo: sample reviews, a feeder that streams them, and a live view of what the worker makes of them."""
