"""What the pages, the admin and the REST API of every app have in common."""
