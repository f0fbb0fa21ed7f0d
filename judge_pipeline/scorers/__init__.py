"""What gives a case its scores: a question to the judge, or plain code."""
