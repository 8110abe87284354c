"""The command: its options, what it runs and what it says."""
