"""What all compiled code stands on: Numba's decorators, packed bytes, hashes and tables."""
