"""What the population experiments show: the gap, its rate, and claims 13 to 15."""
