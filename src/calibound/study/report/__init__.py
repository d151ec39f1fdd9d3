"""The reproduction report: its tables, their export to LaTeX, and the PDF."""
