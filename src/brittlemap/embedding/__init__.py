"""Texts to unit vectors, by a local or a served model."""
