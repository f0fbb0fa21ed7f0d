"""Tables, migrations and queries: one code path for SQLite and Postgres."""
