"""What goes wrong: the mistakes of each failure, and the one account of the points they cost."""
