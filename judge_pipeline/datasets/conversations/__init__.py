"""Chats and agent traces: one model of them, read from the formats that tools write."""
