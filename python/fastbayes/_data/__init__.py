"""The input floor, which turns rows, labels and arguments into what the core reads."""
