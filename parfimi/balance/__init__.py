"""Parallel-FIMI's static load balancing: samples, prefix classes and their schedule."""
