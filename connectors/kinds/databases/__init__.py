"""What the database kinds share for connecting and reading. It is no kind itself."""
