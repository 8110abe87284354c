"""The pipeline, a file per step."""
