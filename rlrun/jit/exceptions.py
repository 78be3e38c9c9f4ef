"""What a kernel raised, as a Python exception."""

import ctypes
import pickle
import traceback


class _Raised(ctypes.Structure):
    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int))


def exception_at(address: int) -> Exception:
    """From numba's record of it. Compiled code leaves no traceback, so the line that raised it is a note."""
    raised = _Raised.from_address(address)
    kind, details, place = pickle.loads(ctypes.string_at(raised.pickled, raised.size))
    error = kind(*details or ())
    if place:
        function, file, line = place
        error.add_note(traceback.format_list([(file, line, function, None)])[0].rstrip())
    return error
