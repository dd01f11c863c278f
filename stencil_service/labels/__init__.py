"""Label sets, and the classes and numbers that they predict."""
