"""Users' tables and arrays: reading them, and their columns, labels, groups and missing values."""
