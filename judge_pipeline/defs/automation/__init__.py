"""What starts by itself: the sensors and the schedule."""
