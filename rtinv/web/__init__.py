"""The page, and the WebSocket that feeds it and other apps."""

DEFAULT_PORT = 8556
DEFAULT_CAPACITY = 32  # clients, if each is a page with a target; one core carries far more plain speakers
