"""The HTTP API of `bt-exec serve`. `app.py` puts it together."""
