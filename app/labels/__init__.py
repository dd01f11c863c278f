"""Labels that come after training, and what they predict."""
