"""Makes the head of a comparison from a working tree. The entry is `head.head_of`."""
