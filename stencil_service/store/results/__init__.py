"""What a job has made: its nodes and vectors in segments, and how the segments fit together."""
