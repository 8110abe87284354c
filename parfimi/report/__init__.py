"""One self-contained HTML page of a result or of a job's statistics."""
