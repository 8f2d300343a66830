"""Plain NumPy versions of the kernels, short enough to check by eye."""
