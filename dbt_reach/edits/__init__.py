"""From two states of a dbt project to the list of what a pull request edited. No SQL is parsed here.

The one entry is `finder.find_edits`, which gives an `edit.Edits`. Its steps, in order:

- `target_config` and `placement` take out what differs only because CI compiled for another target.
- `queries` compares each node that has SQL, which `render` gives it; `seeds` and `sources` compare the others.
- `config`, `hook_edits`, `access`, `unseen` and `side_effects` each give the `Finding`s that no SQL shows.
- `reasons` says in words what was edited.
- `build_macros` and `limits` list what may alter any table, and what the artifacts cannot show.

Whether dbt will refuse to build a node depends on its columns too, so that is for `impact.dbt_rules`.
"""
