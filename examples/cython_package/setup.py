"""A package that cimports arbor's split kernels. Build it with `python setup.py build_ext --inplace`."""

from Cython.Build import cythonize
from setuptools import setup

from arbor.backend import get_include

modules = cythonize(["stumps.pyx", "uplift_score.pyx"], include_path=[get_include()], language_level=3)
setup(name="stumps", ext_modules=modules)
