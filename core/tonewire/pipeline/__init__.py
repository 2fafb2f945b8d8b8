"""What a program of your own needs in order to write ledger entries."""
