"""The notebook: the Markdown files that carry the work, read as they are and edited in place."""
