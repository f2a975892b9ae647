"""How far new rows have moved from those that a tree was fitted on."""
