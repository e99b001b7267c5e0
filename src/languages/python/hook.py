# benchgate puts this file on PYTHONPATH. It leads the editable installs of any interpreter from the
# user's work tree to one side's copy. Every version of Python must be able to read it.


def _lead_to_copy():
    import os
    import site
    import sys

    here = os.path.dirname(os.path.abspath(__file__))

    def setting(name):
        with open(os.path.join(here, name), "rb") as file:
            return getattr(os, "fsdecode", str)(file.read())

    root = os.path.join(os.path.realpath(setting("root")), "")
    top = os.path.normpath(os.path.join(here, setting("top")))

    def own(path):
        real = os.path.join(os.path.realpath(path), "")
        if not os.path.isabs(path) or not real.startswith(root):
            return path
        if real.startswith(os.path.join(os.path.dirname(top), "")):
            return path
        moved = os.path.normpath(os.path.join(top, real[len(root):]))
        return moved if os.path.exists(moved) or os.path.exists(moved + ".py") else path

    # A script that names the system's interpreter is to see what the side's build has installed.
    version = "python%d.%d" % sys.version_info[:2]
    installed = os.path.join(os.path.dirname(here), "system", "lib", version, "site-packages")
    is_system = sys.prefix == getattr(sys, "base_prefix", None)
    if is_system and installed not in sys.path and os.path.isdir(installed):
        count = len(sys.path)
        site.addsitedir(installed)
        others = [at for at in range(count) if sys.path[at].endswith("-packages")]
        first = others[0] if others else count
        sys.path[first:] = sys.path[count:] + sys.path[first:count]

    sys.path[:] = [own(path) for path in sys.path]
    for name, module in list(sys.modules.items()):
        tables = []
        if name.startswith("__editable__"):
            tables = [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
        elif name == "editables.redirector":
            tables = [module.RedirectingFinder._redirections]
        for table in tables:
            for key, value in table.items():
                table[key] = [own(path) for path in value] if isinstance(value, list) else own(value)

    # This file hides the interpreter's own of the same name, which is still to run.
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != here]
    hook = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = hook


_lead_to_copy()
