"""From a page to the signatures on it, and the ink of each."""
