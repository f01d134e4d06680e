"""How large a file may be. Each limit is far above real use, and is there to keep time and memory bounded."""

MB = 1024**2
GB = 1024**3

MAX_FILE_BYTES = 20 * GB
MAX_COLUMNS = 4_000
MAX_ROW_BYTES = 16 * MB
"""Also the limit of a single cell."""
MAX_ROWS = 2**32 - 1
MAX_HEADER_ROW = 10_000
MAX_NESTING_DEPTH = 64

MAX_UNPACKED_BYTES = MAX_FILE_BYTES
MAX_PACKING_RATIO = 500
"""Real tables shrink to a hundredth at best. Applies past `SMALL_UNPACKED_BYTES`."""
SMALL_UNPACKED_BYTES = 100 * MB
MAX_ARCHIVE_DEPTH = 3
MAX_ARCHIVE_MEMBERS = 1_000

# A sheet is held in memory whole, as the rectangle from its first cell to its last.
MAX_WORKBOOK_BYTES = 4 * GB
MAX_SHEET_CELLS = 60_000_000
MAX_HTML_BYTES = 128 * MB
