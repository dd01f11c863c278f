import io
import re

import pytest
from hypothesis import strategies as st


def refused(error, *parts):
    """Expect `error`, with every one of `parts` in its message."""
    return pytest.raises(error, match="(?s)" + "".join(f"(?=.*{re.escape(part)})" for part in parts))


def written(save):
    file = io.BytesIO()
    save(file)
    file.seek(0)
    return file


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=8,
)
