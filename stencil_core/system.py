"""Which system this is. Code asks here, so that tests on Linux can take the ways of macOS."""

import sys

IS_MACOS = sys.platform == "darwin"
