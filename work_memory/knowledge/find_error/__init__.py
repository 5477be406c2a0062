"""Earlier failures like a given one, with their cause and what fixed them."""
