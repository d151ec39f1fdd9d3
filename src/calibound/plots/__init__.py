"""Figures. They are drawn from result tables and train nothing."""
