"""Arrays in, estimates out. No I/O and no clock."""

if __name__ != "swaygraph.core":
    # Numba's cache records the module name, so kernels cached under another name crash later runs.
    raise ImportError(f"Import this package as swaygraph.core, not as {__name__}.")
