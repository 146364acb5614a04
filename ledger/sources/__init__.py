"""Fetch web sources behind the address guard, keep them, and read them back."""
