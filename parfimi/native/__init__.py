"""The compile policy, vector intrinsics and the thread pool."""
