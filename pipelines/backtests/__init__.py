"""Running an edit against recent deliveries before it is saved. Nothing is written, and no request is sent."""
