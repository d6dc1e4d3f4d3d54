"""From 16 kHz samples to what the network hears."""
