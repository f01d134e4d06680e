"""Allocators that keep what one batch frees for the next. Fresh pages would be a tenth of a load's work."""

import os

# Read by Polars when it is imported.
os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:3000")
# Read by glibc when a process starts, so they hold for a worker's children.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(64 * 2**20))
os.environ.setdefault("MALLOC_ARENA_MAX", "2")
