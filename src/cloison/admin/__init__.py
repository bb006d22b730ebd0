"""What the owner does across profiles. No model can call any of it."""
