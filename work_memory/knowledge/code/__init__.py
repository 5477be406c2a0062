"""Links between knowledge and code."""
