"""The exceptions that users see."""


class UcannyError(Exception):
    """A problem whose message names the cause and the cure, so it needs no traceback."""


class InputError(UcannyError, ValueError):
    """An image, setting, study file or store that cannot be used as given (exit status 2)."""


class RunError(UcannyError, RuntimeError):
    """A run that started and could not finish (exit status 1). Finished samples are kept."""


class SampleError(RunError):
    """A user's segmenter failed in one sample. The other cases of a sweep go on."""
