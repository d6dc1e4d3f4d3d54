class RtinvError(ValueError):
    """Something the user can put right. The message says what is wrong and where, in one line."""
