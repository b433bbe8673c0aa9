"""How many samples make a task, which is also a chunk of the store."""

import math

from ucanny_hpc.settings.settings import Settings
from ucanny_hpc.store.schema import (
    MAX_PLANE_CHUNK_PIXELS,
    Chunking,
    bytes_per_sample,
    kept_sample_count,
)
from ucanny_hpc.study.mixes import mixes
from ucanny_hpc.study.model import Study

# A rough model is enough: no result depends on it, and the same study always gets the same chunks.
SECONDS_PER_SAMPLE, SECONDS_PER_LAYER = 10e-6, 3e-6
CORES_PER_GPU = 20  # assumed, not measured

TASK_SECONDS = 1.0
SHORTEST_TASK_SECONDS = 0.05
# A launch on a GPU takes about as long for a few samples as for thousands.
GPU_TASK_SECONDS, SHORTEST_GPU_TASK_SECONDS = 4.0, 1.0
GPU_FILLING_SAMPLES = 10_000  # a short run in larger chunks would mostly write their padding
TASKS_PER_CORE = 8  # so that a short run keeps every core busy to its end, and shows progress
MAX_CHUNKS = 10_000  # parallel file systems limit the number of files
MAX_CHUNK_BYTES = 2**27
LABEL_CHUNK_PIXELS = MAX_PLANE_CHUNK_PIXELS // 8  # small enough to be compressed from the cache


def seconds_per_sample(study: Study) -> float:
    per_pixel = study.settings.method.seconds_per_pixel
    per_pixel *= 2 if study.settings.in_colour else 1  # for each of its three values
    on_one_core = (1 + len(set(mixes(study)))) * (
        SECONDS_PER_SAMPLE
        + per_pixel * study.image.size
        + SECONDS_PER_LAYER * study.reference.layer_count
    )
    return on_one_core / CORES_PER_GPU if study.settings.on_gpu else on_one_core


def fewest_gpu_samples(study: Study) -> int:
    """Return how many samples a GPU should be given at once, at the least."""
    seconds_per_launched_sample = seconds_per_sample(study) / (1 + len(set(mixes(study))))
    wanted = math.ceil(SHORTEST_GPU_TASK_SECONDS / seconds_per_launched_sample)
    return min(wanted, GPU_FILLING_SAMPLES)


def tasks_per_case(cores: int, cases: int) -> int:
    """Return the fewest tasks that each case should be cut into."""
    return math.ceil(TASKS_PER_CORE * cores / cases)


def choose_chunking(study: Study, fewest_tasks: int) -> Chunking:
    settings = study.settings
    cost = seconds_per_sample(study)
    usual = (GPU_TASK_SECONDS if settings.on_gpu else TASK_SECONDS) / cost
    least = fewest_gpu_samples(study) if settings.on_gpu else SHORTEST_TASK_SECONDS / cost
    size = min(usual, _likely_samples(settings) / fewest_tasks)
    size = max(size, least, settings.most_samples / MAX_CHUNKS)
    sample_bytes = bytes_per_sample(study, len(mixes(study)))
    largest = max(1, MAX_CHUNK_BYTES // sample_bytes)
    samples = min(settings.chunk_size or _round_up(size), largest)

    kept = kept_sample_count(settings.keep_labels, samples)
    label_chunks = math.ceil(kept / max(1, LABEL_CHUNK_PIXELS // math.prod(study.shape)))
    labels = math.ceil(kept / label_chunks) if kept else 1
    if kept_sample_count(settings.keep_labels, samples + 1) > samples:
        while samples % labels:
            labels -= 1
    return Chunking(samples, labels)


def _likely_samples(settings: Settings) -> int:
    """Chunks stay as they were made, and each digit takes a hundred times the samples."""
    return min(max(settings.samples, 10 * 100 ** (settings.digits or 0)), settings.most_samples)


def _round_up(size: float) -> int:
    """Round up to two significant digits, which leaves a number with divisors."""
    step = 10 ** max(0, math.floor(math.log10(size)) - 1)
    return math.ceil(size / step) * step
