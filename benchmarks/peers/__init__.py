"""recapper beside other context managers, on public conversations. docs/benchmarks.md gives the method."""
