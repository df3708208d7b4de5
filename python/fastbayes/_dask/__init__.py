"""The parts of fastbayes.dask."""
