"""A subclass of family.Family for each family that differs from it."""
