"""The largest study that is accepted. The limit on pixels is in `images.raster`."""

MAX_SAMPLES = 4_000_000_000  # a sample's index fits the generator's 32-bit counter
MAX_BUDGET_SAMPLES = MAX_SAMPLES // 2  # the indices above it give the second draws
MAX_BATCH_SIZE = 2**24
MAX_LAYERS = 1_000_000
MAX_ID = 2**31 - 1
MAX_CASES = 10_000  # a case is about 90 files
MIN_SIGMA, MAX_SIGMA = 0.1, 500.0
MAX_KERNEL_SIZE = 5001
MIN_PAIRED_KERNEL_SIZE = 5  # a shorter derivative mask has no two signs
MAX_WORKERS = 100_000
