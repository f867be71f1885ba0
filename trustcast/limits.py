"""What input may not exceed. docs/limits.md lists these for users."""

MESSAGE_BYTES = 8 * 2**20
BODY_BYTES = 32 * 2**20
FILE_BYTES = 8 * 2**30
UNPACKED_BYTES = 8 * 2**30
WORKBOOK_BYTES = 2**30
WORKBOOK_CELLS = 30_000_000
TEXT_BYTES = 2**29  # in a workbook's or a Parquet file's cells, with repeats counted
DOCUMENT_BYTES = 2**30
NESTING = 64
NAME_LENGTH = 512
DETAIL_LENGTH = 16_384
WEEKS = 156
START_DAYS = 731
CLASSES = 12
ASSESSMENTS = 2_000
MODELS = 8  # outside models in one year
CLICKS = 1_000_000
PERIOD_DAYS = 366
CALLS = 100_000  # a week, for one course or tutor
FOLLOW_UP_DAYS = 180
BONUS = 1.5
MIN_CELL_SIZE = 10  # figures for fewer people are withheld, and raise no alert
FIRST_YEAR, LAST_YEAR = 1990, 2100
