"""What one run came to."""
