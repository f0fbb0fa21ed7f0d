"""Readers, column mapping, validation, fingerprints, sampling and the bundled samples."""
