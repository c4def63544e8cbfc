"""The applications that the rows run, beside `benchmarks.five_steps`."""
