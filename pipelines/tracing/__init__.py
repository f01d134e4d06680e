"""Where a record went: finding a value in kept deliveries, and telling the fate of its row."""
