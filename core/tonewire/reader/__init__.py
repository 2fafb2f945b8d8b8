"""The reader: a very small neural network that reads the words in order, beside a linear model."""
