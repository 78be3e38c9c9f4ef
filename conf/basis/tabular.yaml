name: tabular
