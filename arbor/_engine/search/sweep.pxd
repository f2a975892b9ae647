from libc.stdint cimport uint8_t

from ..core.records cimport Layout
from ..core.settings cimport Settings
from ..core.significance cimport Choices
from .candidates cimport Candidate, Search
from .cut_gains cimport Channel, Classes
from .few_rows cimport FewRows
from .row_order cimport NodeRows, Order


# What is known of an input's best cut.
cdef struct Prospect:
    int input
    bint is_rated    # whether its rows have been swept
    Choices choices  # or fewer, until then
    double most      # it gains no more


# An input's rows in order, and the gain of the cut after each ordinary one.
cdef struct Swept:
    Order order
    double* gains
    double best
    double error  # of those, at most


cdef struct Sweep:
    NodeRows rows
    Prospect* prospects
    Py_ssize_t n_prospects
    Py_ssize_t n_swept
    Prospect leader  # the first of the best so far; `most` is what it surely gains
    Swept leading    # its rows
    Swept latest
    Classes classes
    Channel channel
    FewRows few


cdef double most_rows_swept(const Settings* settings, const Layout* layout) noexcept nogil
cdef int sweep_inputs(Sweep* sweep, Search search) except -1 nogil
cdef bint is_contender(const Sweep* sweep, Search search, const Prospect* prospect) noexcept nogil
cdef int group_best_cuts(Sweep* sweep, Search search, Candidate* candidate, const Prospect* prospect) except -1 nogil
