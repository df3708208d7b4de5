"""The input floor: rows, labels and arguments as users hold them, made ready for the core."""
