"""The page, and the WebSocket that feeds it and other apps."""

DEFAULT_PORT = 8556
DEFAULT_CAPACITY = 16  # clients
