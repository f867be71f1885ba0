"""A simulated self-paced school, for the demo, tests and benchmarks. Nobody in it exists."""
