"""parfimi beside its peers: `python -m apps.benchmark --help`."""
