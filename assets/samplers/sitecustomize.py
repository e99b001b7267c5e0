"""benchgate's sampler for Python, which the interpreter loads from PYTHONPATH as it starts.

A thread looks at the stacks of the others, and weighs each by the CPU time of its thread since the last look.
It appends lines to PID.samples: the seconds, and then the name, line and file of each frame from the outermost on.
"""
import os
import sys


def _sample(folder, is_service):
    import _thread
    import atexit
    import time

    interval = 0.001
    looks_between_writes = 20
    library = os.path.dirname(os.__file__) + os.sep
    lines = []
    clocks = {}
    texts = {}
    writing = [_thread.allocate_lock()]

    def own_file(ending):
        return os.path.join(folder, "%d.%s" % (os.getpid(), ending))

    def append(ending, text=""):
        with open(own_file(ending), "ab") as file:
            file.write(text.encode("utf-8", "replace"))

    def write():
        with writing[0]:
            count = len(lines)
            try:
                append("samples", "".join(lines[:count]))
            except OSError:
                pass
            del lines[:count]

    def text_of(code):
        # Code objects of two files can be equal.
        key = (code, code.co_filename)
        if key not in texts:
            path = code.co_filename
            if path.startswith(library) and "-packages" + os.sep not in path:
                path = "<%s>" % path[len(library):]
            name = getattr(code, "co_qualname", code.co_name)
            fields = [name, str(code.co_firstlineno), path]
            texts[key] = "".join("\t" + field.replace("\t", " ").replace("\n", " ") for field in fields)
        return texts[key]

    def look(is_counted=True):
        frames = sys._current_frames()
        del frames[_thread.get_ident()]
        earlier = clocks.copy()
        clocks.clear()
        for thread, frame in frames.items():
            try:
                clocks[thread] = time.clock_gettime(time.pthread_getcpuclockid(thread))
            except OSError:
                continue
            seconds = clocks[thread] - earlier.get(thread, 0.0)
            stack = []
            while frame is not None:
                if frame.f_code.co_filename != own_source:
                    stack.append(text_of(frame.f_code))
                frame = frame.f_back
            if is_counted and seconds > 0 and stack:
                lines.append("%.7f%s\n" % (seconds, "".join(reversed(stack))))

    def look_until(is_over):
        # A thread that computes lets another run only at this interval.
        usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(interval / 2)
        look(is_counted=False)
        while not is_over():
            look()
            if len(lines) >= looks_between_writes:
                write()
        write()
        sys.setswitchinterval(usual_interval)

    def serve():
        """Sleeps at no cost, and samples only while benchgate holds the pipe open."""
        import select

        try:
            while True:
                pipe = os.open(os.path.join(folder, "pipe"), os.O_RDONLY)
                append("awake")
                look_until(lambda: select.select([pipe], [], [], interval)[0])
                os.close(pipe)
                os.remove(own_file("awake"))
        except OSError:
            pass

    def begin():
        del lines[:]
        writing[0] = _thread.allocate_lock()
        try:
            append("dormant" if is_service else "samples")
        except OSError:
            return
        if is_service:
            _thread.start_new_thread(serve, ())
        else:
            _thread.start_new_thread(look_until, (lambda: time.sleep(interval),))

    def write_and_exit(status, exit_at_once=os._exit):
        write()
        exit_at_once(status)

    own_source = begin.__code__.co_filename
    if is_service:
        try:
            os.mkfifo(os.path.join(folder, "pipe"))
        except FileExistsError:
            pass
    os.register_at_fork(after_in_child=begin)
    atexit.register(write)
    # The children of multiprocessing end by this, which runs no exit handler.
    os._exit = write_and_exit
    begin()


def _load_the_hidden_namesake():
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = this
    # Some versions clear the globals of a module that nothing holds.
    sys.modules["_benchgate_sampler"] = this


_load_the_hidden_namesake()
if sys.version_info >= (3, 7) and "BENCHGATE_SAMPLES" in os.environ:
    _sample(os.environ["BENCHGATE_SAMPLES"], "BENCHGATE_SAMPLES_ON_REQUEST" in os.environ)
