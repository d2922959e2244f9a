"""The append-only journal that several agents share."""
