"""Where the reasoning of a failed trace first went wrong."""
