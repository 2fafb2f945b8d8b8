"""What every kind of model shares: labels, evidence, `mixed` and aspects, from a classifier's reading."""
