"""Record commands, and read the test results in what they leave."""
