"""Questions about one project, with no pull request: lineage, audit, columns, entities and export."""
