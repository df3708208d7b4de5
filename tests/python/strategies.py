"""Hypothesis strategies for the tests of what must hold for any model and any data."""

from hypothesis import strategies as st

import oracle
from samples import random_model

structures = st.sampled_from(oracle.STRUCTURES)
seeds = st.integers(0, 10**6)


@st.composite
def models(pick, structures=structures):
    return random_model(
        pick(st.integers(1, 9)), pick(st.integers(1, 11)), *pick(structures), seed=pick(seeds)
    )
