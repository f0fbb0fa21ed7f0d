"""The providers' batch APIs. Each class only makes requests: when to make them is for `engine/batches`."""
