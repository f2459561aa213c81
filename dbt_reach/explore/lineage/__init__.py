"""What a column, model, metric, card or dashboard is made from, and what is made from it."""
