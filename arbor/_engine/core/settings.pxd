from libc.stdint cimport int8_t, int64_t, uint64_t

from .impurities cimport Kernel

cdef enum:
    BINS_PER_BRANCH = 15  # SEARCHBINS by default

cdef enum Policy:  # for missing values
    IN_SEARCH
    SMALLEST_RESIDUAL
    LARGEST_BRANCH
    DISTRIBUTED


# Limits in growth/settings.py says what each of these means.
cdef struct Limits:
    Kernel kernel
    Kernel last_kernel
    uint64_t custom
    bint finds_surrogates
    double power
    int n_classes
    int n_outputs
    bint ordinal
    bint weighted
    double leaf_size
    double split_size
    double min_weight
    double l2
    double min_events
    int event
    double min_worth
    int max_depth
    int max_branches
    double exhaustive
    int64_t interval_bins
    bint short_cuts
    int64_t search_bins
    double min_cat_size
    bint tested
    bint kass
    bint kass_before
    bint gabriel
    bint depth_adjusted
    bint weights_are_frequencies
    bint confirms
    bint arboretum_groups
    int max_competitors
    int max_surrogates
    int max_features
    double node_size
    bint use_var_once
    bint unseen_as_missing
    uint64_t seed
    int short_run
    double quantile
    double pinball_factor


cdef struct Settings:
    Limits limits
    const double* class_weights
    const int8_t* policies
    const int8_t* directions
