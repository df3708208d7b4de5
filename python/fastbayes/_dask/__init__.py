"""The parts of `fastbayes.dask`, which fit and decide block by block."""
