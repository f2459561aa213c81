"""From two states of a dbt project to the list of what a pull request edited. No SQL is parsed here.

The one entry is `finder.find_edits`, which gives an `edit.Edits`. Its steps, in order:

- `target_config` and `placement` take out what differs only because CI compiled for another target.
- `queries` compares each node that has SQL, and `tables` each seed and source.
- `unseen` and `side_effects` add the edits that no compiled SQL shows.
- `build_macros` lists the edits that may alter any table.
"""
