"""From Markdown to items, each with its status and role."""
