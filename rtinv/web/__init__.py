"""The page, and the WebSocket that feeds it and other apps."""

DEFAULT_PORT = 8556
DEFAULT_CAPACITY = 50  # clients: half of the plain speakers that one core can carry, since pages cost more
