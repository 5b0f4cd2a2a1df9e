"""What `inspect` and `verify` say about a model: as plain data, as a listing and as a web page."""
