"""The calls made on every turn, without click. The click commands call these same functions."""
