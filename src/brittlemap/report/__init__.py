"""What a reader sees: tables, figures, findings, the explorer and the manuscript."""
