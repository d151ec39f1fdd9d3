"""The twelve claims of the paper's section 4.3, a fixed test of each, and their verdicts."""
