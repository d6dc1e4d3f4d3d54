"""rtinv beside its peers."""
