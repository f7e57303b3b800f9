"""`game`: networks that grow by a genetic search."""
