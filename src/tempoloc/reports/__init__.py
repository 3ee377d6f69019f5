"""One HTML file that shows results. `content` gathers what it shows, and the page draws that itself."""
