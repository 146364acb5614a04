"""The results of operations: typed dictionaries with the keys that tools and `--json` give.

Code on the hooks' path imports these for type checking only, as `typing_extensions` is slow to
load. pydantic needs its `TypedDict` to publish output schemas on Python 3.11.
"""
