"""The desk, where a person reads, audits and corrects labels, and the digest of what is going wrong."""
