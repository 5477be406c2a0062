"""Knowledge that a team shares as Markdown files in its repository."""
