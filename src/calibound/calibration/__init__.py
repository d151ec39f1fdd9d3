"""Category counts, exact intervals and audits."""
