"""The providers that litellm serves."""
