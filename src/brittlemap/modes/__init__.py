"""Reasoning modes: groups of sentences that do the same thing, found without outcomes."""
