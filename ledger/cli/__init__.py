"""Commands. They translate arguments and results, and decide nothing."""
