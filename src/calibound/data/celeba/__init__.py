"""CelebA: finding its files, embedding its images, and the dataset that results."""
