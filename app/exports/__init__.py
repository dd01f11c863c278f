"""All the vectors of a job, as one streamed file."""
