"""The ways to run a Program: in numpy, as C on the host, and as C on an emulated board."""
