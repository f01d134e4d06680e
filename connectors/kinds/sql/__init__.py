"""Loading into a table, as far as PostgreSQL, MySQL and SQLite have it in common."""
