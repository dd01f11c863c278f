"""Measurements that the documentation quotes. They are not part of the installed package."""
