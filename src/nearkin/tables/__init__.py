"""Data frames and files: read, encode, model, explain, join, write."""
