"""What operators are made of. Each primitive owns a numpy body and chooses its C."""
