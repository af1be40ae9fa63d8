"""Results for people: summaries as plain data, and those as tables, progress lines and plots."""
