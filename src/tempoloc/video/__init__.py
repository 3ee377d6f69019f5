"""Reading and making video files."""
