"""Asking a model: questions, judgments, providers and their failures."""
