"""What people and CI read: terminal text, Markdown, HTML, JUnit and result files."""
