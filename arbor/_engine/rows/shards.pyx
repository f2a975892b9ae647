"""Rows that lie in other processes: a store's requests as messages, and the shards that answer them."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ..core.impurities cimport SQUARED_ERROR
from ..core.memory cimport Buffer, Scratch, allocate, append, release
from ..core.records cimport Form, Item, Record, lane_t, make_layout, record_size
from ..core.types cimport MAX_BRANCHES
from .coding cimport Coding
from .gather cimport Parcel, Gathering, next_parcel
from .histogram cimport Grid, fill_bins
from .store cimport FILL, GATHER, LOAD, RELEASE, Request, Rows, Store, free_rows, size_of_bins

import itertools
from collections import namedtuple

import numpy as np

# A request about the rows called `name`, which may make new ones. Answers to a FILL have `n_lanes` words and add up.
Message = namedtuple("Message", "header payload name child_names n_lanes is_release", module=__name__)


cdef void clear_tails(Buffer* reply, Form form) noexcept nogil:
    """Zero the unused ends of gathered records, so that they cost nothing to send."""
    cdef Py_ssize_t i, size = record_size(form)
    cdef Parcel* parcel = <Parcel*>reply.data
    while <char*>parcel < reply.data + reply.size:
        for i in range(parcel.count):
            memset(<char*>&(<Item*>(parcel + 1))[i].record + size, 0, sizeof(Record) - size)
        parcel = next_parcel(parcel)


cdef void keep_distinct(Buffer* reply, Py_ssize_t most) noexcept nogil:
    """Cut the parcels of a single window down to one, with an item for each of the first distinct keys."""
    cdef Parcel* first = <Parcel*>reply.data
    cdef Parcel* parcel = first
    cdef Item* kept = <Item*>(first + 1)
    cdef Item* items
    cdef Py_ssize_t i, k, count, n_kept = 0
    while <char*>parcel < reply.data + reply.size and n_kept < most:
        items, count = <Item*>(parcel + 1), parcel.count
        for i in range(count):
            k = 0
            while k < n_kept and kept[k].key != items[i].key:
                k += 1
            if k == n_kept < most:
                kept[k] = Item(items[i].key, Record(0, 0, 0, 0, 0))
                n_kept += 1
        parcel = <Parcel*>(items + count)
    if n_kept:
        first.count, reply.size = n_kept, <char*>(kept + n_kept) - reply.data


@cython.final
@cython.no_gc  # the collector would empty `addresses` before their rows are freed
cdef class Shard:
    """Part of a table, which answers the messages of a ShardedStore and keeps the rows that they name."""

    cdef Store store
    cdef dict addresses

    def __cinit__(self, Store store not None):
        if store.codes is None:
            raise TypeError("a shard needs a LocalStore")
        self.store, self.addresses = store, {}
        store.gives_keys = True

    def __dealloc__(self):
        for name in list(self.addresses or ()):
            self.forget(name)

    cdef forget(self, name):
        cdef Rows* rows = <Rows*><size_t>self.addresses.pop(name, 0)
        if rows != NULL:
            free_rows(rows)
            free(rows)

    cdef Rows* read(self, message, Request* request) except? NULL:
        """Fill in the request, which points into the message, and return its rows."""
        cdef bytes header = message.header, payload = message.payload
        if len(header) != sizeof(Request):
            raise ValueError("the message comes from another build of arbor")
        memcpy(request, <const char*>header, sizeof(Request))
        request.payload = <const char*>payload
        return NULL if request.operation == LOAD else <Rows*><size_t>self.addresses[message.name]

    def add_bins(self, message, lane_t[::1] total not None):
        """Add the answer to a FILL to those of other shards, at a cost that does not grow with the bins."""
        cdef Request request
        cdef Rows* rows = self.read(message, &request)
        if request.operation != FILL or total.shape[0] * sizeof(lane_t) != size_of_bins(&request):
            raise ValueError("the message does not ask for these bins")
        with nogil:
            fill_bins(
                &total[request.layout.n_lanes], <const Grid*>request.payload, &self.store.codes.view, &request.layout,
                rows.segments, rows.n_segments,
            )

    def answer(self, message):
        if message.is_release:
            self.forget(message.name)
            return b""
        cdef Request request
        cdef Rows* rows = self.read(message, &request)
        cdef Rows children[MAX_BRANCHES]
        cdef Buffer reply = Buffer(NULL, 0, 0)
        cdef Scratch scratch = Scratch()
        memset(children, 0, sizeof(children))
        try:
            with nogil:
                self.store.ask(&request, rows, children, &reply, scratch)
                if request.operation == GATHER and (<const Gathering*>request.payload).n_keys:
                    keep_distinct(&reply, (<const Gathering*>request.payload).n_keys)
                elif request.operation == GATHER:
                    clear_tails(&reply, request.layout.form)
            return reply.data[:reply.size] if reply.size else b""
        finally:
            release(&reply)
            for b, child in enumerate(message.child_names):
                self.addresses[child] = <size_t>memcpy(allocate(sizeof(Rows)), children + <int>b, sizeof(Rows))


@cython.final
cdef class ShardedStore(Store):
    """Rows that lie in several shards. `broadcast(message)` returns each shard's answer, in the order of their rows."""

    cdef object broadcast
    cdef object names

    def __cinit__(self, Coding coding not None, broadcast):
        self.coding, self.broadcast, self.gives_keys, self.names = coding, broadcast, True, itertools.count(1)

    cdef int ask(
        self, const Request* request, Rows* rows, Rows* children, Buffer* reply, Scratch scratch
    ) except -1 nogil:
        with gil:
            return self.exchange(request, rows, children, reply)

    cdef int exchange(self, const Request* request, Rows* rows, Rows* children, Buffer* reply) except -1:
        cdef bytes answer
        child_names = [next(self.names) for _ in range(request.n_children)]
        for b in range(request.n_children):
            children[b].name = child_names[b]
        header = (<const char*>request)[:sizeof(Request)]
        payload = (<const char*>request.payload)[:request.size] if request.size else b""
        n_lanes = size_of_bins(request) // sizeof(lane_t) if request.operation == FILL else 0
        name = 0 if rows == NULL else rows.name
        answers = self.broadcast(Message(header, payload, name, child_names, n_lanes, request.operation == RELEASE))
        if n_lanes and len(answers) > 1:
            answers = [sum([np.frombuffer(answer, np.uint64) for answer in answers]).tobytes()]
        reply.size = 0
        for answer in answers:
            append(reply, <const char*>answer, len(answer))
        return 0

    cdef int discard(self, Rows* rows) except -1 nogil:
        cdef Request request = Request(RELEASE, make_layout(0, False, SQUARED_ERROR), 0, NULL, 0)
        cdef Buffer reply = Buffer(NULL, 0, 0)
        if rows.name:
            with gil:
                self.exchange(&request, rows, NULL, &reply)
            release(&reply)
            rows.name = 0
        return 0
