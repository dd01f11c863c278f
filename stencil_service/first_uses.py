"""Loads what the library leaves until its first use. A fork server imports this, or each of its children would pay."""

import pyarrow as pa
import scipy.optimize  # noqa: F401

pa.array([])  # which imports pandas, if that is installed
