"""Providers send one request and classify its failure. Retries, pacing and parsing live above them."""
