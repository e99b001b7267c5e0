"""Lets benchgate read this Python's stacks from outside. The interpreter loads it from PYTHONPATH as it starts.

A sampler within the interpreter gets its turn only at certain instructions, and so would blame the wrong functions.
This one does nothing while the program runs. It only finds out where this version keeps its frames, by looking for
objects that it knows in its own memory, and writes that to PID.layout.
"""
import os
import sys

WORD = 8


def _words_at(memory, address, count):
    """They are missing where nothing is mapped. Later versions keep flags in the lowest bits of a pointer."""
    try:
        data = os.pread(memory, count * WORD, address)
    except (OSError, OverflowError):
        return []
    return [word & ~3 for word in memoryview(data[: len(data) // WORD * WORD]).cast("Q")]


def _frame_offsets(memory, thread_state):
    """The way from a thread to its innermost frame, and where a frame has its code and its caller."""
    outer = id(_frame_offsets.__code__)
    for first in range(40):
        for way in [[first]] + [[first, second] for second in range(3)]:
            frame = _words_along(memory, thread_state, way)
            if id(_words_along.__code__) not in frame:
                continue
            code = frame.index(id(_words_along.__code__))
            for caller, address in enumerate(frame):
                if _words_at(memory, address, 10)[code : code + 1] == [outer]:
                    return [step * WORD for step in way], code * WORD, caller * WORD
    raise LookupError


def _words_along(memory, address, way):
    """The first words of what the pointers at these positions lead to. It calls no Python, so it is the innermost frame."""
    try:
        for step in way:
            address = int.from_bytes(os.pread(memory, WORD, address + step * WORD), sys.byteorder)
        words = []
        for word in memoryview(os.pread(memory, 10 * WORD, address)).cast("Q"):
            words.append(word & ~3)
        return words
    except (OSError, OverflowError, TypeError):
        return []


def _offset_of_number(memory, address, size, number):
    return 4 * list(memoryview(os.pread(memory, size, address)).cast("I")).index(number)


def _layout(memory, thread_state):
    import _thread

    way, code_in_frame, caller_in_frame = _frame_offsets(memory, thread_state)
    code = _words_along.__code__.replace(co_firstlineno=987654321)
    of_code = _words_at(memory, id(code), 24)
    name = getattr(code, "co_qualname", code.co_name)
    names = [position for position, word in enumerate(of_code) if word == id(name)]
    return {
        "handle_in_thread": WORD * _words_at(memory, thread_state, 40).index(_thread.get_ident()),
        "id_in_handle": _offset_of_number(memory, _thread.get_ident(), 1024, _thread.get_native_id()),
        "way_to_frame": way,
        "code_in_frame": code_in_frame,
        "caller_in_frame": caller_in_frame,
        "type_in_object": WORD * of_code.index(id(type(code))),
        "type_of_code": id(type(code)),
        # The qualified name follows the plain one, and may be the same object.
        "name_in_code": WORD * names[-1],
        "file_in_code": WORD * of_code.index(id(code.co_filename)),
        "line_in_code": _offset_of_number(memory, id(code), 24 * WORD, code.co_firstlineno),
        "length_in_text": object().__sizeof__(),
        "start_of_ascii": "".join(["a", "b"]).__sizeof__() - 3,
        "start_of_wide": "".join(["a", "\xe9"]).__sizeof__() - 3,
        "library_name": id(_LIBRARY),
    }


def _announce(folder, reader):
    import ctypes

    find_thread_state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        layout = _layout(memory.fileno(), find_thread_state())

    def write():
        # Under Yama, only an ancestor may read a process's memory, unless that process names another.
        set_tracer = 0x59616D61
        ctypes.CDLL(None).prctl(set_tracer, ctypes.c_ulong(reader), 0, 0, 0)
        layout["thread_state"] = find_thread_state()
        path = os.path.join(folder, str(os.getpid()))
        try:
            with open(path + ".new", "w") as file:
                file.write(repr(layout).replace("'", '"'))
            os.rename(path + ".new", path + ".layout")
        except OSError:
            pass

    write()
    os.register_at_fork(after_in_child=write)


def _load_the_hidden_namesake():
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop("sitecustomize")
    # Some versions clear the globals of a module that nothing holds.
    sys.modules["_benchgate_layout"] = this
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = this


_LIBRARY = os.path.dirname(os.__file__) + os.sep
try:
    _announce(os.environ["BENCHGATE_SAMPLES"], int(os.environ["BENCHGATE_SAMPLES_READER"]))
except Exception:
    # benchgate tells of a Python without a layout. The program must run all the same.
    pass
_load_the_hidden_namesake()
