"""The chunked Bi-LSTM, on int8 weights."""
