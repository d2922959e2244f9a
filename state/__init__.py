"""All that is stored: files, the plan, the notebook and memory."""
