"""No row is appended twice unasked: what a destination has had is left out, or waits for a person."""
