"""Features, bases and traces for the tabular and linear methods."""
