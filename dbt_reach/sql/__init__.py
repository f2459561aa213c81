"""SQL as graph values. The only package that imports sqlglot."""
