"""How long data is kept, and what goes with a customer."""
