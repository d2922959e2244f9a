"""The context compiler. It offers every line with a rank (offers), fits the best (fit), and lays them out."""
