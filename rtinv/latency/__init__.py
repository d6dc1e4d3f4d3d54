"""The delay of this machine's own set-up, stage by stage."""
