"""The one reader of users' tables: CSV and its dialects, Parquet, Excel and standard input."""
