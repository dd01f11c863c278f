"""The pages that people use in a browser. They call only the documented routes."""
