"""Alembic's migrations, which run when the log is opened."""
