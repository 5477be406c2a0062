"""What holds now: decisions, facts and goals, their trust and their links to code, and the briefs made of them."""
