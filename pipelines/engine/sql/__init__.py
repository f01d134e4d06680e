"""Spark SQL on batches. Unlike a formula, it has SQL's nulls and types, and reads text in one fixed spelling."""
