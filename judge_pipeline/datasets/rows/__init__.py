"""From the records of one file to cases."""
