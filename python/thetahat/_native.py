"""The C++ kernels, under one name on every CPU. `_native.pyi` describes them."""

from thetahat._loader import load_kernels

globals().update({name: item for name, item in vars(load_kernels()).items() if name[0] != "_"})
