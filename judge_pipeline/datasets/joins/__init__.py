"""Rows that are put together from several: an answer with its question, and one model with another."""
