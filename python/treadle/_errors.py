import numpy as np


class Error(RuntimeError):
    """The base of everything Treadle raises. After any error but `DeviceLost`, devices and models still work."""


class InvalidArgument(Error, ValueError):
    """An argument has the wrong name, type, shape or value."""


class InvalidIndex(InvalidArgument, IndexError):
    """A subscript does not suit the tensor."""


class LinAlgError(InvalidArgument, np.linalg.LinAlgError):
    """A matrix is singular, is not positive definite or has the wrong shape, or an iteration did not converge."""


class FileError(Error):
    """A file is missing, unreadable, unwritable or malformed."""


class Unsupported(Error):
    """The request is valid, but Treadle or this device cannot serve it."""


class OutOfMemory(Error):
    """The device has no room, or the model has reached its memory limit."""


class DeviceLost(Error):
    """The device has gone, or a kernel faulted on it."""


class Cancelled(Error):
    """The caller asked for the work to stop."""


class InternalError(Error):
    """A bug in Treadle."""
