"""The command line, and what it drives: code generation, reports, importers and benchmarks."""
