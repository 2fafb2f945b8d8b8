"""What a replica does with the records of each stream: reviews, feedback and the ledger."""
