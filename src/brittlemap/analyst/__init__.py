"""The local analyst, and the measurement of any analyst against labelled solutions."""
