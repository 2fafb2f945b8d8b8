"""Commands that look after a deployment from outside."""
