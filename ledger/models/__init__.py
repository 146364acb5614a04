"""The results of operations: typed dictionaries with the keys that tools and `--json` give.

pydantic needs the `TypedDict` of `typing_extensions` to publish output schemas on Python 3.11.
"""
