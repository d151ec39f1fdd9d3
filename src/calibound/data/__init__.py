"""Verified downloads, the table reader and the datasets."""
