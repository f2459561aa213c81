"""The files that programs write, and the files that people write."""
