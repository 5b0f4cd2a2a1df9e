"""A user's files as samples for a model, and results as files."""
