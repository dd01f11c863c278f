"""Names. Each owns an ordered log of what was accepted for it, and serves the result of applying that.

`log` has the rules, and knows no database. `queue` acts on them.
"""
